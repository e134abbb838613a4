/* A HIP runtime with one gfx90a card, which checks each launch and runs nothing.

   It has the calls that Triton and hipcc's host code make. Like a driver, it refuses code for
   another card and a launch past the card's limits. If STANDIN_LAUNCHES names a file, the kernel's
   name is appended to it at each launch. */
#define _GNU_SOURCE
#include <elf.h>
#include <hip/hip_runtime_api.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ARCHITECTURE "gfx90a"
#define BUNDLE_MAGIC "__CLANG_OFFLOAD_BUNDLE__"
enum { MOST_THREADS = 1024, MOST_SHARED_BYTES = 65536 };

/* The types that HIP's headers leave opaque. */
struct ihipModule_t {
    bool fits;
};
struct ihipModuleSymbol_t {
    const char *name;
    hipModule_t module;
    const void *host_function;
    hipFunction_t next;
};

static hipFunction_t registered;
static __thread hipError_t last_error;
static __thread struct {
    dim3 grid, block;
    size_t shared_bytes;
    hipStream_t stream;
} configuration;

static hipError_t fail(hipError_t error) { return last_error = error; }

static bool is_for_this_card(const Elf64_Ehdr *code) {
    static const char target[] = "amdhsa--" ARCHITECTURE;
    return memcmp(code, ELFMAG, SELFMAG) == 0 && code->e_machine == EM_AMDGPU &&
           memmem(code, code->e_shoff, target, strlen(target));
}

static hipFunction_t create_function(hipModule_t module, const char *name) {
    hipFunction_t function = calloc(1, sizeof *function);
    function->name = strdup(name);
    function->module = module;
    return function;
}

static hipError_t launch(hipFunction_t function, dim3 grid, dim3 block, size_t shared_bytes) {
    size_t threads = (size_t)block.x * block.y * block.z;
    if (!function) return fail(hipErrorInvalidDeviceFunction);
    if (!function->module->fits) return fail(hipErrorNoBinaryForGpu);
    if (!threads || threads > MOST_THREADS || !grid.x || !grid.y || !grid.z ||
        shared_bytes > MOST_SHARED_BYTES)
        return fail(hipErrorInvalidConfiguration);
    const char *path = getenv("STANDIN_LAUNCHES");
    FILE *log = path ? fopen(path, "a") : NULL;
    if (log) {
        fprintf(log, "%s\n", function->name);
        fclose(log);
    }
    return hipSuccess;
}

hipError_t hipGetLastError(void) {
    hipError_t error = last_error;
    last_error = hipSuccess;
    return error;
}

const char *hipGetErrorString(hipError_t error) {
    if (error == hipErrorNoBinaryForGpu) return "the null HIP runtime found no " ARCHITECTURE " code";
    return error ? "the null HIP runtime refused the launch" : "no error";
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int device) {
    *properties = (hipDeviceProp_t){
        .gcnArchName = ARCHITECTURE ":sramecc+:xnack-",
        .warpSize = 64,
        .multiProcessorCount = 104,
        .maxThreadsPerBlock = MOST_THREADS,
        .sharedMemPerBlock = MOST_SHARED_BYTES,
        .regsPerBlock = 65536,
    };
    return hipSuccess;
}

/* Triton loads each kernel as a module. */

hipError_t hipModuleLoadDataEx(hipModule_t *module, const void *code, unsigned option_count,
                               hipJitOption *options, void **values) {
    if (!is_for_this_card(code)) return fail(hipErrorNoBinaryForGpu);
    *module = malloc(sizeof **module);
    (*module)->fits = true;
    return hipSuccess;
}

hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t module, const char *name) {
    *function = create_function(module, name);
    return hipSuccess;
}

hipError_t hipFuncGetAttribute(int *value, hipFunction_attribute attribute, hipFunction_t function) {
    *value = attribute == HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? MOST_THREADS : 0;
    return hipSuccess;
}

hipError_t hipPointerGetAttribute(void *answer, hipPointer_attribute attribute,
                                  hipDeviceptr_t address) {
    if (attribute != HIP_POINTER_ATTRIBUTE_DEVICE_POINTER) return fail(hipErrorNotSupported);
    *(hipDeviceptr_t *)answer = address;
    return hipSuccess;
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y,
                                 unsigned grid_z, unsigned block_x, unsigned block_y,
                                 unsigned block_z, unsigned shared_bytes, hipStream_t stream,
                                 void **arguments, void **extra) {
    dim3 grid = {grid_x, grid_y, grid_z}, block = {block_x, block_y, block_z};
    return launch(function, grid, block, shared_bytes);
}

/* A library from hipcc registers a bundle of code objects, and then each kernel in it. */

struct bundle_wrapper {
    int magic, version;
    const char *bundle;
};

hipModule_t __hipRegisterFatBinary(const struct bundle_wrapper *wrapper) {
    hipModule_t module = calloc(1, sizeof *module);
    if (memcmp(wrapper->bundle, BUNDLE_MAGIC, strlen(BUNDLE_MAGIC)) != 0) return module;
    const char *cursor = wrapper->bundle + strlen(BUNDLE_MAGIC);
    uint64_t count;
    memcpy(&count, cursor, sizeof count);
    for (cursor += sizeof count; count > 0; count--) {
        struct {
            uint64_t offset, size, name_length;
        } entry;
        memcpy(&entry, cursor, sizeof entry);
        cursor += sizeof entry + entry.name_length;
        if (entry.size && is_for_this_card((const void *)(wrapper->bundle + entry.offset)))
            module->fits = true;
    }
    return module;
}

void __hipRegisterFunction(hipModule_t module, const void *host_function, const char *name) {
    hipFunction_t function = create_function(module, name);
    function->host_function = host_function;
    function->next = registered;
    registered = function;
}

void __hipRegisterVar(void) {}
void __hipUnregisterFatBinary(hipModule_t module) {}

hipError_t __hipPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                      hipStream_t stream) {
    configuration = (typeof(configuration)){grid, block, shared_bytes, stream};
    return hipSuccess;
}

hipError_t __hipPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes,
                                     hipStream_t *stream) {
    *grid = configuration.grid;
    *block = configuration.block;
    *shared_bytes = configuration.shared_bytes;
    *stream = configuration.stream;
    return hipSuccess;
}

hipError_t hipLaunchKernel(const void *host_function, dim3 grid, dim3 block, void **arguments,
                           size_t shared_bytes, hipStream_t stream) {
    hipFunction_t function = registered;
    while (function && function->host_function != host_function) function = function->next;
    return launch(function, grid, block, shared_bytes);
}
