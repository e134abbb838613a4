/* Uses CUDA through NVIDIA's own headers, and prints each answer as `name value`.
   Usage: card_client SCENE [FILE] */
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SHOW(name, value) printf("%s %lld\n", name, (long long)(value))
#define GIB ((size_t)1 << 30)

void **__cudaRegisterFatBinary(void *);
void __cudaRegisterFunction(void **, const char *, char *, const char *, int, void *, void *,
                            void *, void *, int *);

static void *contents(const char *path) {
    char *bytes = calloc(1, 1 << 20);
    fread(bytes, 1, 1 << 20, fopen(path, "rb"));
    return bytes;
}

static void properties(void) {
    struct {
        struct cudaDeviceProp card;
        int after;
    } p = {.after = 7};
    int count;
    cudaGetDeviceCount(&count);
    cudaGetDeviceProperties(&p.card, count - 1);
    printf("name %s\n", p.card.name);
    SHOW("count", count);
    SHOW("after", p.after);
    SHOW("memory_mib", p.card.totalGlobalMem >> 20);
    SHOW("beyond", cudaSetDevice(count));
#define FIELD(name, field) SHOW(#name, p.card.field)
    FIELD(async_engine_count, asyncEngineCount);
    FIELD(can_map_host_memory, canMapHostMemory);
    FIELD(cluster_launch, clusterLaunch);
    FIELD(compute_capability_major, major);
    FIELD(compute_capability_minor, minor);
    FIELD(concurrent_kernels, concurrentKernels);
    FIELD(cooperative_launch, cooperativeLaunch);
    FIELD(ecc_enabled, ECCEnabled);
    FIELD(global_memory_bus_width, memoryBusWidth);
    FIELD(host_register_supported, hostRegisterSupported);
    FIELD(l2_cache_size, l2CacheSize);
    FIELD(managed_memory, managedMemory);
    FIELD(max_block_dim_z, maxThreadsDim[2]);
    FIELD(max_blocks_per_multiprocessor, maxBlocksPerMultiProcessor);
    FIELD(max_grid_dim_x, maxGridSize[0]);
    FIELD(max_pitch, memPitch);
    FIELD(max_registers_per_block, regsPerBlock);
    FIELD(max_registers_per_multiprocessor, regsPerMultiprocessor);
    FIELD(max_shared_memory_per_block, sharedMemPerBlock);
    FIELD(max_shared_memory_per_block_optin, sharedMemPerBlockOptin);
    FIELD(max_shared_memory_per_multiprocessor, sharedMemPerMultiprocessor);
    FIELD(max_threads_per_block, maxThreadsPerBlock);
    FIELD(max_threads_per_multiprocessor, maxThreadsPerMultiProcessor);
    FIELD(memory_pools_supported, memoryPoolsSupported);
    FIELD(multiprocessor_count, multiProcessorCount);
    FIELD(reserved_shared_memory_per_block, reservedSharedMemPerBlock);
    FIELD(texture_alignment, textureAlignment);
    FIELD(total_constant_memory, totalConstMem);
    FIELD(unified_addressing, unifiedAddressing);
    FIELD(warp_size, warpSize);
#if CUDA_VERSION < 13000
    FIELD(clock_rate, clockRate);
    FIELD(memory_clock_rate, memoryClockRate);
#endif
}

static void memory(void) {
    char *weights, *more, host[4] = "abc";
    size_t before, after, total, pages, resident;
    struct cudaPointerAttributes about;
    cudaMemGetInfo(&before, &total);
    SHOW("allocated", cudaMalloc((void **)&weights, 70 * GIB));
    cudaMemset(weights, 1, 70 * GIB);
    cudaMemcpy(weights + GIB, host, 4, cudaMemcpyHostToDevice);
    cudaMemcpy(host, weights + GIB, 4, cudaMemcpyDeviceToHost);
    SHOW("read", host[0]);
    cudaMemGetInfo(&after, &total);
    SHOW("taken_gib", (before - after) / GIB);
    cudaPointerGetAttributes(&about, weights + GIB);
    SHOW("is_on_card", about.type == cudaMemoryTypeDevice);
    cudaPointerGetAttributes(&about, host);
    SHOW("is_unregistered", about.type == cudaMemoryTypeUnregistered);
    SHOW("is_full", cudaMalloc((void **)&more, 10 * GIB) == cudaErrorMemoryAllocation);
    cudaFree(weights);
    SHOW("allocated_after_free", cudaMalloc((void **)&more, 10 * GIB));
    fscanf(fopen("/proc/self/statm", "r"), "%zu %zu", &pages, &resident);
    SHOW("resident_mib", resident >> 8);
}

static void module(const char *path) {
    CUmodule loaded;
    CUfunction kernel;
    int value, status = cuModuleLoad(&loaded, path);
    SHOW("load", status);
    if (status) return;
    SHOW("absent", cuModuleGetFunction(&kernel, loaded, "absent"));
    cuModuleGetFunction(&kernel, loaded, "bounded");
    cuFuncGetAttribute(&value, CU_FUNC_ATTRIBUTE_NUM_REGS, kernel);
    SHOW("registers", value);
    cuFuncGetAttribute(&value, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, kernel);
    SHOW("shared", value);
#define LAUNCH(blocks, threads, shared) \
    cuLaunchKernel(kernel, 1, blocks, 1, threads, 1, 1, shared, NULL, NULL, NULL)
    SHOW("fits", LAUNCH(65535, 128, 49152 - 4096));
    SHOW("past_grid", LAUNCH(65536, 128, 0));
    SHOW("past_card", LAUNCH(1, 1025, 0));
    SHOW("past_bound", LAUNCH(1, 256, 0));
    SHOW("past_shared", LAUNCH(1, 128, 49152));
    SHOW("opt_in", cuFuncSetAttribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 99000));
    CUlaunchConfig launch = {1, 1, 1, 128, 1, 1, 99000};
    SHOW("opted_in", cuLaunchKernelEx(&launch, kernel, NULL, NULL));
    launch.sharedMemBytes++;
    SHOW("past_opt_in", cuLaunchKernelEx(&launch, kernel, NULL, NULL));
    SHOW("opt_in_200k",
         cuFuncSetAttribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 200000));
}

/* As the code does that nvcc writes into a library. */
static void linked(const char *path) {
    struct {
        int magic, version;
        void *fatbin, *unused;
    } wrapper = {0x466243b1, 1, contents(path)};
    void **handle = __cudaRegisterFatBinary(&wrapper);
    __cudaRegisterFunction(handle, (char *)linked, "k", "k", -1, NULL, NULL, NULL, NULL, NULL);
    cudaLaunchConfig_t launch = {{1, 1, 1}, {32, 1, 1}};
    SHOW("launch", cudaLaunchKernelExC(&launch, linked, NULL));
    SHOW("last_error", cudaGetLastError());
    SHOW("cleared", cudaGetLastError());
    SHOW("past_shared", cudaLaunchKernel(linked, launch.gridDim, launch.blockDim, NULL, 49153, 0));
}

static void capture(void) {
    cudaStream_t first, forked;
    cudaEvent_t event;
    cudaGraph_t graph;
    enum cudaStreamCaptureStatus status;
    size_t dependencies = 9;
    cudaStreamCreate(&first);
    cudaStreamCreate(&forked);
    cudaEventCreate(&event);
    cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal);
    cudaStreamIsCapturing(forked, &status);
    SHOW("before_fork", status);
    cudaEventRecord(event, first);
    cudaStreamWaitEvent(forked, event, 0);
#if CUDA_VERSION < 13000
    cudaStreamGetCaptureInfo(forked, &status, NULL, NULL, NULL, &dependencies);
#else
    cudaStreamGetCaptureInfo(forked, &status, NULL, NULL, NULL, NULL, &dependencies);
#endif
    SHOW("after_fork", status);
    SHOW("dependencies", dependencies);
    cudaStreamEndCapture(first, &graph);
    cudaStreamIsCapturing(forked, &status);
    SHOW("after_end", status);
}

static void unmodelled(void) {
    void *block;
    int value;
    CUresult (*by_name)(void);
    printf("runtime %s\n", cudaGetErrorString(cudaMallocManaged(&block, 1, 1)));
    SHOW("attribute", cuDeviceGetAttribute(&value, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH, 0));
    cuGetProcAddress("cuGreenCtxCreate", (void **)&by_name, CUDA_VERSION, 0, NULL);
    SHOW("by_name", by_name());
}

static void shared(void) {
    CUmemGenericAllocationHandle own, imported;
    CUmemAllocationProp kind = {.requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR};
    size_t before, after, total;
    int descriptor = -1;
    cuMemCreate(&own, GIB, &kind, 0);
    SHOW("exported", cuMemExportToShareableHandle(&descriptor, own, kind.requestedHandleTypes, 0));
    cuMemGetInfo(&before, &total);
#define IMPORT cuMemImportFromShareableHandle(&imported, (void *)(long)descriptor, kind.requestedHandleTypes)
    SHOW("imported", IMPORT);
    cuMemGetInfo(&after, &total);
    SHOW("taken", before - after);
    close(descriptor);
    SHOW("closed", IMPORT);
}

static int status_in_child(void) {
    int status;
    if (fork() == 0) _exit(cudaSetDevice(0));
    wait(&status);
    return WEXITSTATUS(status);
}

static void forks(void) {
    int count;
    SHOW("before_use", status_in_child());
    cudaGetDeviceCount(&count);
    SHOW("after_use", status_in_child());
}

int main(int count, char **words) {
    if (!strcmp(words[1], "properties")) properties();
    if (!strcmp(words[1], "memory")) memory();
    if (!strcmp(words[1], "module")) module(words[2]);
    if (!strcmp(words[1], "linked")) linked(words[2]);
    if (!strcmp(words[1], "shared")) shared();
    if (!strcmp(words[1], "forks")) forks();
    if (!strcmp(words[1], "capture")) capture();
    if (!strcmp(words[1], "unmodelled")) unmodelled();
}
