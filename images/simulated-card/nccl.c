/* NCCL. A collective sends nothing: what it carries is the result of arithmetic that never ran. */
#include <stdlib.h>

#include "simulated.h"

#define NCCL_VERSION 22705
#define UNHANDLED_CUDA_ERROR 1 /* ncclResult_t */

struct unique_id {
    char bytes[128];
};

struct communicator {
    int count, rank, device;
    size_t charged;
};

static int out_of_memory(void) {
    refuse(OUT_OF_MEMORY, "CUDA error: out of memory");
    return UNHANDLED_CUDA_ERROR;
}

API int ncclGetVersion(int *version) {
    *version = NCCL_VERSION;
    return SUCCESS;
}

API int ncclGetUniqueId(struct unique_id *id) {
    *id = (struct unique_id){"simulated"};
    return SUCCESS;
}

API int ncclCommInitRank(struct communicator **out, int count, struct unique_id id, int rank) {
    int device = current_device();
    if (!charge_once(device, NCCL_START)) return out_of_memory();
    if (!charge(device, card_overhead(COMMUNICATOR))) return out_of_memory();
    *out = malloc(sizeof **out);
    **out = (struct communicator){count, rank, device, card_overhead(COMMUNICATOR)};
    return SUCCESS;
}
ALIAS(ncclCommInitRankConfig, ncclCommInitRank)

API int ncclCommDestroy(struct communicator *communicator) {
    if (!communicator) return SUCCESS;
    refund(communicator->device, communicator->charged);
    communicator->charged = 0; /* It is never freed: a watchdog may still ask for its state. */
    return SUCCESS;
}
ALIAS(ncclCommAbort, ncclCommDestroy)

/* The buffers come with the first collective that carries data. One element only tests the link. */
API int ncclAllReduce(const void *sent, void *received, size_t elements) {
    if (elements > 1 && !charge_once(current_device(), COLLECTIVES)) return out_of_memory();
    return SUCCESS;
}
ALIAS(ncclAllGather, ncclAllReduce)
ALIAS(ncclAlltoAll, ncclAllReduce)
ALIAS(ncclReduceScatter, ncclAllReduce)

API int ncclCommCount(const struct communicator *communicator, int *count) {
    *count = communicator->count;
    return SUCCESS;
}

API int ncclCommUserRank(const struct communicator *communicator, int *rank) {
    *rank = communicator->rank;
    return SUCCESS;
}

API int ncclCommCuDevice(const struct communicator *communicator, int *device) {
    *device = communicator->device;
    return SUCCESS;
}

API int ncclCommGetAsyncError(const struct communicator *communicator, int *status) {
    *status = SUCCESS;
    return SUCCESS;
}

API const char *ncclGetErrorString(int status) { return status ? last_reason() : "no error"; }
API const char *ncclGetLastError(void) { return last_reason(); }

ACCEPTED(ncclCommFinalize)
ACCEPTED(ncclGroupStart)
ACCEPTED(ncclGroupEnd)
ACCEPTED(ncclBcast)
ACCEPTED(ncclBroadcast)
ACCEPTED(ncclRecv)
ACCEPTED(ncclReduce)
ACCEPTED(ncclSend)
