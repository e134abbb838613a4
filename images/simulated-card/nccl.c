/* NCCL. A collective sends nothing: what it carries is the result of arithmetic that never ran. */
#include <stdlib.h>

#include "simulated.h"

#define NCCL_VERSION 22705

struct unique_id {
    char bytes[128];
};

struct communicator {
    int count, rank, device;
};

API int ncclGetVersion(int *version) {
    *version = NCCL_VERSION;
    return SUCCESS;
}

API int ncclGetUniqueId(struct unique_id *id) {
    *id = (struct unique_id){"simulated"};
    return SUCCESS;
}

API int ncclCommInitRank(struct communicator **out, int count, struct unique_id id, int rank) {
    *out = malloc(sizeof **out);
    **out = (struct communicator){count, rank, current_device()};
    return SUCCESS;
}
ALIAS(ncclCommInitRankConfig, ncclCommInitRank)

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

ACCEPTED(ncclCommAbort)
ACCEPTED(ncclCommDestroy)
ACCEPTED(ncclCommFinalize)
ACCEPTED(ncclGroupStart)
ACCEPTED(ncclGroupEnd)
ACCEPTED(ncclAllGather)
ACCEPTED(ncclAllReduce)
ACCEPTED(ncclAlltoAll)
ACCEPTED(ncclBcast)
ACCEPTED(ncclBroadcast)
ACCEPTED(ncclRecv)
ACCEPTED(ncclReduce)
ACCEPTED(ncclReduceScatter)
ACCEPTED(ncclSend)
