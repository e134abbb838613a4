/* Card memory is host address space. Only a page that is written takes host memory, and weights
   and activations never are, so a model of any size costs next to nothing. */
#include <fcntl.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "simulated.h"

#define GRANULE ((size_t)2 << 20)
#define IPC_HANDLE_BYTES 64

enum { POSIX_FILE_DESCRIPTOR = 1 }; /* CUmemAllocationHandleType */
/* CUpointer_attribute */
enum { POINTER_MEMORY_TYPE = 2, POINTER_ON_DEVICE = 3, POINTER_RANGE_START = 11 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *blocks;
static size_t charged[MAX_CARDS];

static int by_address(const void *left, const void *right) {
    const struct block *a = left, *b = right;
    return a->start + a->bytes <= b->start ? -1 : b->start + b->bytes <= a->start;
}

struct block block_at(const void *address) {
    struct block key = {.start = (char *)address, .bytes = 1}, found = {0};
    pthread_mutex_lock(&lock);
    struct block **node = tfind(&key, &blocks, by_address);
    if (node) found = **node;
    pthread_mutex_unlock(&lock);
    return found;
}

static void remember(struct block block) {
    struct block *kept = malloc(sizeof *kept);
    *kept = block;
    pthread_mutex_lock(&lock);
    tsearch(kept, &blocks, by_address);
    pthread_mutex_unlock(&lock);
}

size_t used_memory(int device) { return card_overhead(CONTEXT) + charged[device]; }

bool charge(int device, size_t bytes) {
    pthread_mutex_lock(&lock);
    bool fits = bytes <= card_memory() && used_memory(device) + bytes <= card_memory();
    if (fits) charged[device] += bytes;
    pthread_mutex_unlock(&lock);
    return fits;
}

bool charge_once(int device, enum overhead overhead) {
    static bool paid[MAX_CARDS][OVERHEADS];
    if (__atomic_exchange_n(&paid[device][overhead], true, __ATOMIC_RELAXED)) return true;
    if (charge(device, card_overhead(overhead))) return true;
    __atomic_store_n(&paid[device][overhead], false, __ATOMIC_RELAXED);
    return false;
}

void refund(int device, size_t bytes) {
    pthread_mutex_lock(&lock);
    charged[device] -= bytes;
    pthread_mutex_unlock(&lock);
}

static int allocate(void **out, size_t bytes, enum memory_type type, size_t cost) {
    *out = NULL;
    if (cuInit() != SUCCESS) return NOT_INITIALISED;
    if (bytes == 0) return SUCCESS;
    int device = current_device();
    if (!charge(device, cost)) return OUT_OF_MEMORY;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    char *mapping = mmap(NULL, bytes + GRANULE, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (mapping == MAP_FAILED) {
        refund(device, cost);
        return OUT_OF_MEMORY;
    }
    madvise(mapping, bytes + GRANULE, MADV_NOHUGEPAGE); /* Or one byte would take 2 MB. */
    *out = mapping + -(uintptr_t)mapping % GRANULE;
    remember((struct block){*out, bytes, cost, type, device, mapping});
    return SUCCESS;
}

API int cuMemFree_v2(void *start) {
    if (!start) return SUCCESS;
    struct block block = block_at(start);
    if (block.start != start) return refuse(INVALID_VALUE, "%p was never allocated", start);
    pthread_mutex_lock(&lock);
    struct block *kept = *(struct block **)tfind(&block, &blocks, by_address);
    tdelete(&block, &blocks, by_address);
    pthread_mutex_unlock(&lock);
    free(kept);
    refund(block.device, block.charged);
    if (block.mapping) munmap(block.mapping, block.bytes + GRANULE);
    return SUCCESS;
}
ALIAS(cuMemFreeHost, cuMemFree_v2)
ALIAS(cuMemAddressFree, cuMemFree_v2)

API int cudaFree(void *start) { return as_last_error(cuMemFree_v2(start)); }
ALIAS(cudaFreeAsync, cudaFree)
ALIAS(cudaFreeHost, cudaFree)
ALIAS(cudaHostUnregister, cudaFree)
ALIAS(cudaIpcCloseMemHandle, cudaFree)

API int cuMemAlloc_v2(void **out, size_t bytes) {
    return allocate(out, bytes, DEVICE_MEMORY, bytes);
}

API int cudaMalloc(void **out, size_t bytes) { return as_last_error(cuMemAlloc_v2(out, bytes)); }
ALIAS(cudaMallocAsync, cudaMalloc)

API int cuMemHostAlloc(void **out, size_t bytes) { return allocate(out, bytes, HOST_MEMORY, 0); }
ALIAS(cuMemAllocHost_v2, cuMemHostAlloc)

API int cudaHostAlloc(void **out, size_t bytes) {
    return as_last_error(cuMemHostAlloc(out, bytes));
}
ALIAS(cudaMallocHost, cudaHostAlloc)

API int cudaHostRegister(char *start, size_t bytes) {
    if (bytes == 0) return as_last_error(refuse(INVALID_VALUE, "no bytes to register"));
    remember((struct block){start, bytes, 0, HOST_MEMORY, current_device(), NULL});
    return SUCCESS;
}

API int cudaHostGetDevicePointer(void **on_device, void *on_host) {
    *on_device = on_host;
    if (block_at(on_host).type == HOST_MEMORY) return SUCCESS;
    return as_last_error(refuse(INVALID_VALUE, "%p is not pinned memory", on_host));
}

API int cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes) {
    *total_bytes = card_memory();
    *free_bytes = card_memory() - used_memory(current_device());
    return SUCCESS;
}
ALIAS(cudaMemGetInfo, cuMemGetInfo_v2)

/* Virtual memory: addresses and the card's memory are had apart. */

struct physical {
    int device;
    size_t charged;
};

API int cuMemGetAllocationGranularity(size_t *bytes) {
    *bytes = GRANULE;
    return SUCCESS;
}

API int cuMemAddressReserve(void **out, size_t bytes) {
    return allocate(out, bytes, DEVICE_MEMORY, 0);
}

API int cuMemCreate(struct physical **handle, size_t bytes) {
    if (!charge(current_device(), bytes)) return OUT_OF_MEMORY;
    *handle = malloc(sizeof **handle);
    **handle = (struct physical){current_device(), bytes};
    return SUCCESS;
}

API int cuMemRelease(struct physical *handle) {
    refund(handle->device, handle->charged);
    free(handle);
    return SUCCESS;
}

API int cuMemUnmap(char *start, size_t bytes) {
    card_wipe(start, bytes);
    return SUCCESS;
}

ACCEPTED(cuMemMap)
ACCEPTED(cuMemSetAccess)

/* Only GPU code reads another process's memory, so nothing is really shared. */

API int cuMemExportToShareableHandle(int *descriptor, struct physical *handle, int type) {
    if (type != POSIX_FILE_DESCRIPTOR) return unmodelled("shareable handles of type %d", type);
    *descriptor = memfd_create("simulated-card", MFD_CLOEXEC);
    return *descriptor < 0 ? refuse(OUT_OF_MEMORY, "no file descriptor is left") : SUCCESS;
}

API int cuMemImportFromShareableHandle(struct physical **handle, void *descriptor, int type) {
    if (type != POSIX_FILE_DESCRIPTOR) return unmodelled("shareable handles of type %d", type);
    if (fcntl((intptr_t)descriptor, F_GETFD) < 0) return refuse(INVALID_VALUE, "no such handle");
    return cuMemCreate(handle, 0); /* Its owner has paid for it. */
}

struct ipc_handle {
    size_t bytes;
    char unused[IPC_HANDLE_BYTES - sizeof(size_t)];
};

API int cudaIpcGetMemHandle(struct ipc_handle *handle, void *start) {
    *handle = (struct ipc_handle){.bytes = block_at(start).bytes};
    return handle->bytes ? SUCCESS : as_last_error(refuse(INVALID_VALUE, "%p is unknown", start));
}

API int cudaIpcOpenMemHandle(void **out, struct ipc_handle handle) {
    return as_last_error(allocate(out, handle.bytes, DEVICE_MEMORY, 0));
}

/* Questions about a pointer */

/* For the bookkeeping: the bounds of the block that holds the address. They are equal if none does. */
API void card_block(const void *address, char *bounds[2]) {
    struct block block = block_at(address);
    bounds[0] = block.start;
    bounds[1] = block.start + block.bytes;
}

API int cudaPointerGetAttributes(struct pointer_attributes *out, const void *address) {
    struct block block = block_at(address);
    *out = (struct pointer_attributes){
        .type = block.type,
        .device = block.device,
        .device_pointer = block.type == UNREGISTERED_MEMORY ? NULL : address,
        .host_pointer = block.type == DEVICE_MEMORY ? NULL : address,
    };
    return SUCCESS;
}

API int cuPointerGetAttribute(void *out, int attribute, void *address) {
    struct block block = block_at(address);
    if (block.type == UNREGISTERED_MEMORY) return INVALID_VALUE; /* How Triton finds a CPU tensor. */
    switch (attribute) {
    case POINTER_MEMORY_TYPE:
        *(unsigned *)out = block.type;
        return SUCCESS;
    case POINTER_ON_DEVICE:
        *(void **)out = address;
        return SUCCESS;
    case POINTER_RANGE_START:
        *(void **)out = block.start;
        return SUCCESS;
    }
    return unmodelled("pointer attribute %d", attribute);
}
