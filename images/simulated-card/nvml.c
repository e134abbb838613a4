/* NVML, by which servers find and name the cards. It ignores CUDA_VISIBLE_DEVICES. */
#include <stdio.h>

#include "simulated.h"

enum { INVALID_ARGUMENT = 2 };
enum { LINK_OK = 0 }; /* nvmlGpuP2PStatus_t */

struct memory {
    unsigned long long total, free, used;
};

static char handles[MAX_CARDS];

ACCEPTED(nvmlInit)
ACCEPTED(nvmlInit_v2)
ACCEPTED(nvmlInitWithFlags)
ACCEPTED(nvmlShutdown)

API const char *nvmlErrorString(int status) { return status ? last_reason() : "Success"; }

API int nvmlSystemGetDriverVersion(char *text, unsigned length) {
    snprintf(text, length, DRIVER_VERSION);
    return SUCCESS;
}

API int nvmlSystemGetCudaDriverVersion_v2(int *version) {
    *version = DRIVER_CUDA_VERSION;
    return SUCCESS;
}
ALIAS(nvmlSystemGetCudaDriverVersion, nvmlSystemGetCudaDriverVersion_v2)

API int nvmlDeviceGetCount_v2(unsigned *count) {
    *count = card_count();
    return SUCCESS;
}

API int nvmlDeviceGetHandleByIndex_v2(unsigned index, char **handle) {
    if (index >= (unsigned)card_count()) return INVALID_ARGUMENT;
    *handle = &handles[index];
    return SUCCESS;
}

API int nvmlDeviceGetHandleByPciBusId_v2(const char *address, char **handle) {
    unsigned bus;
    if (sscanf(address, "%*x:%x", &bus) != 1) return INVALID_ARGUMENT;
    return nvmlDeviceGetHandleByIndex_v2(bus - 1, handle);
}

API int nvmlDeviceGetName(const char *handle, char *name, unsigned length) {
    snprintf(name, length, "%s", card_name());
    return SUCCESS;
}

API int nvmlDeviceGetUUID(const char *handle, char *text, unsigned length) {
    unsigned char uuid[16];
    char written[48] = "GPU", *end = written + 3;
    card_uuid(handle - handles, uuid);
    for (int i = 0; i < 16; i++) {
        bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        end += sprintf(end, starts_group ? "-%02x" : "%02x", uuid[i]);
    }
    snprintf(text, length, "%s", written);
    return SUCCESS;
}

API int nvmlDeviceGetCudaComputeCapability(const char *handle, int *major, int *minor) {
    *major = card_attribute(COMPUTE_CAPABILITY_MAJOR);
    *minor = card_attribute(COMPUTE_CAPABILITY_MINOR);
    return SUCCESS;
}

API int nvmlDeviceGetMemoryInfo(const char *handle, struct memory *memory) {
    size_t used = used_memory(handle - handles);
    *memory = (struct memory){card_memory(), card_memory() - used, used};
    return SUCCESS;
}

/* torch lists the card's other users in its out-of-memory message. There are none. */
API int nvmlDeviceGetComputeRunningProcesses(const char *handle, unsigned *count) {
    *count = 0;
    return SUCCESS;
}
ALIAS(nvmlDeviceGetComputeRunningProcesses_v2, nvmlDeviceGetComputeRunningProcesses)
ALIAS(nvmlDeviceGetComputeRunningProcesses_v3, nvmlDeviceGetComputeRunningProcesses)

API int nvmlDeviceGetP2PStatus(const char *one, const char *other, int kind, int *status) {
    *status = LINK_OK;
    return SUCCESS;
}
