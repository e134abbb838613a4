/* A library that answers like an NVIDIA card and runs no GPU code. It is preloaded in place of the
   driver, the runtime, cuBLAS, NCCL and NVML. What a server must read back from the card is
   computed on the host, by the Python package in bookkeeping/.

   An exported function declares only the leading parameters that it reads, which the calling
   conventions of x86-64 and AArch64 allow. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "abi.h"

#define API __attribute__((visibility("default")))
/* A call that gives no answer, and whose work only a real card would show. */
#define ACCEPTED(name) API int name(void) { return SUCCESS; }
/* A call whose answer is a handle that no other call looks into. */
#define GIVES_HANDLE(name) API int name(void **handle) { *handle = new_handle(); return SUCCESS; }
#define ALIAS(name, original) API extern __typeof__(original) name __attribute__((alias(#original)));

/* New enough for every CUDA 12 and 13 runtime. No kernel cache's key holds it. */
#define DRIVER_CUDA_VERSION 13000
#define DRIVER_VERSION "580.65.06"
#define MAX_CARDS 64

/* card.c */
/* What the driver and its libraries take of a card. The order is that of `Overheads` in
   builder/profiles/card.py. */
enum overhead { CONTEXT, FIRST_PASS, NCCL_START, COMMUNICATOR, COLLECTIVES, GRAPH, OVERHEADS };
size_t card_overhead(enum overhead overhead);
const char *card_name(void);
size_t card_memory(void);
int card_count(void);
int visible_card_count(void);
int card_architecture(void); /* 80 for sm_80 */
bool card_describes(int attribute);
int card_attribute(enum attribute attribute);
void card_uuid(int device, unsigned char uuid[16]);

/* devices.c */
API int cuInit(void);
int current_device(void);
int check_device(int device);

/* errors.c */
__attribute__((format(printf, 2, 3))) int refuse(enum status status, const char *format, ...);
__attribute__((format(printf, 1, 2))) int unmodelled(const char *format, ...);
int unmodelled_call(const char *name);
void note_ptx(const char *source);
int as_last_error(int status);
const char *last_reason(void);
const char *library_at(const void *address);

/* memory.c */
struct block {
    char *start;
    size_t bytes;
    size_t charged; /* What it takes of the card: nothing for a view or a bare reservation. */
    enum memory_type type;
    int device;
    void *mapping; /* NULL for the caller's own memory, which it registered. */
};
struct block block_at(const void *address); /* Of the type UNREGISTERED_MEMORY if there is none. */
size_t used_memory(int device);
bool charge(int device, size_t bytes); /* False if the card has no room. */
bool charge_once(int device, enum overhead overhead);
void refund(int device, size_t bytes);

/* contents.c */
API void card_wipe(char *start, size_t bytes);

/* streams.c */
void *new_handle(void);
API void *card_graph_of(void *stream); /* The graph that is being captured, or NULL. */

/* gpu_code.c */
struct kernel {
    const char *name;
    const char *file; /* Of its module, if that was loaded from one. */
    int registers, local_bytes, shared_bytes;
    int launch_bound;         /* The most threads that it was compiled for, or 0. */
    int dynamic_shared_limit; /* What it opted in to, or 0. */
};
enum fit { NOT_GPU_CODE, NO_FIT, FITS_AS_PTX, FITS };
enum fit fit_of(const void *code);
bool is_cubin(const void *code);
struct kernel *cubin_kernels(const void *cubin, size_t *count);
struct kernel unread_kernel(const char *name);

/* kernels.c */
int registered_kernel(const void *host_function, struct kernel **kernel);

/* bookkeeping.c */
bool computes_on(void *stream);
int tell_launch(const struct kernel *kernel, dim3 grid, void **parameters, void *stream);
int tell_replay(void *graph);
void tell_destruction(void *graph);
