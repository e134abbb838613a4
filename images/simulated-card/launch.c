/* A kernel's limits on this card, and launches, which are checked against them. */
#include "simulated.h"

#define REGISTER_STEP 8 /* A thread gets its registers in steps of this many. */
#define WARP_STEP 4     /* The register file is split among this many schedulers. */
#define CONFIGURATION_DEPTH 8

static int smaller(int a, int b) { return a < b ? a : b; }

static int round_up(int number, int step) { return (number + step - 1) / step * step; }

static int threads_that_fit(const struct kernel *kernel, int registers) {
    int warp = card_attribute(WARP_SIZE);
    int warps = registers / (round_up(kernel->registers ?: 1, REGISTER_STEP) * warp);
    return warps / WARP_STEP * WARP_STEP * warp;
}

static int max_threads(const struct kernel *kernel) {
    int threads = smaller(card_attribute(MAX_THREADS_PER_BLOCK),
                          threads_that_fit(kernel, card_attribute(MAX_REGISTERS_PER_BLOCK)));
    return kernel->launch_bound ? smaller(threads, kernel->launch_bound) : threads;
}

static int max_dynamic_shared_bytes(const struct kernel *kernel) {
    if (kernel->dynamic_shared_limit) return kernel->dynamic_shared_limit;
    return card_attribute(MAX_SHARED_MEMORY_PER_BLOCK) - kernel->shared_bytes;
}

static bool is_within(dim3 size, enum attribute first) {
    return size.x && size.x <= (unsigned)card_attribute(first) && size.y &&
           size.y <= (unsigned)card_attribute(first + 1) && size.z &&
           size.z <= (unsigned)card_attribute(first + 2);
}

/* The driver and the runtime differ in what they call a bad size. */
static int check_launch(const struct kernel *kernel, dim3 grid, dim3 block, size_t shared_bytes,
                        enum status bad_size) {
    size_t threads = (size_t)block.x * block.y * block.z;
    if (!is_within(grid, MAX_GRID_DIM_X))
        return refuse(bad_size, "a grid of %u x %u x %u is outside the card's limits, in %s",
                      grid.x, grid.y, grid.z, kernel->name);
    if (!is_within(block, MAX_BLOCK_DIM_X) ||
        threads > (size_t)card_attribute(MAX_THREADS_PER_BLOCK))
        return refuse(bad_size, "a block of %u x %u x %u is outside the card's limits, in %s",
                      block.x, block.y, block.z, kernel->name);
    if (threads > (size_t)max_threads(kernel))
        return refuse(OUT_OF_RESOURCES, "%zu threads are more than the %d that fit, in %s", threads,
                      max_threads(kernel), kernel->name);
    if (shared_bytes > (size_t)max_dynamic_shared_bytes(kernel))
        return refuse(INVALID_VALUE, "%zu bytes of shared memory are more than the %d allowed, in %s",
                      shared_bytes, max_dynamic_shared_bytes(kernel), kernel->name);
    return SUCCESS;
}

/* The driver's calls */

API int cuLaunchKernelEx(const struct driver_launch *launch, const struct kernel *kernel,
                         void **parameters) {
    return check_launch(kernel, launch->grid, launch->block, launch->shared_bytes, INVALID_VALUE)
               ?: tell_launch(kernel, launch->grid, parameters, launch->stream);
}

API int cuLaunchKernel(const struct kernel *kernel, unsigned grid_x, unsigned grid_y,
                       unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,
                       unsigned shared_bytes, void *stream, void **parameters) {
    dim3 grid = {grid_x, grid_y, grid_z}, block = {block_x, block_y, block_z};
    return cuLaunchKernelEx(&(struct driver_launch){grid, block, shared_bytes, stream}, kernel,
                            parameters);
}
ALIAS(cuLaunchCooperativeKernel, cuLaunchKernel)

API int cuFuncGetAttribute(int *value, int attribute, const struct kernel *kernel) {
    switch (attribute) {
    case FUNCTION_MAX_THREADS: *value = max_threads(kernel); break;
    case FUNCTION_SHARED_BYTES: *value = kernel->shared_bytes; break;
    case FUNCTION_LOCAL_BYTES: *value = kernel->local_bytes; break;
    case FUNCTION_REGISTERS: *value = kernel->registers; break;
    case FUNCTION_PTX_VERSION:
    case FUNCTION_BINARY_VERSION: *value = card_architecture(); break;
    case FUNCTION_MAX_DYNAMIC_SHARED_BYTES: *value = max_dynamic_shared_bytes(kernel); break;
    default: return unmodelled("function attribute %d", attribute);
    }
    return SUCCESS;
}
ALIAS(cuKernelGetAttribute, cuFuncGetAttribute)

/* The other attributes that can be set are hints about caches and clusters. */
API int cuFuncSetAttribute(struct kernel *kernel, int attribute, int value) {
    /* Triton tries a later driver's attribute first, and opts in the old way when that is refused. */
    if (attribute >= FUNCTION_ATTRIBUTE_LIMIT) return INVALID_VALUE;
    if (attribute != FUNCTION_MAX_DYNAMIC_SHARED_BYTES) return SUCCESS;
    int most = card_attribute(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) - kernel->shared_bytes;
    if (value < 0 || value > most)
        return refuse(INVALID_VALUE, "%d bytes of shared memory are more than the card's %d, in %s",
                      value, most, kernel->name);
    kernel->dynamic_shared_limit = value;
    return SUCCESS;
}

API int cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const struct kernel *kernel,
                                                    int block_threads, size_t shared_bytes) {
    if (block_threads <= 0) return refuse(INVALID_VALUE, "a block has no threads");
    int threads = smaller(card_attribute(MAX_THREADS_PER_MULTIPROCESSOR),
                          threads_that_fit(kernel, card_attribute(MAX_REGISTERS_PER_MULTIPROCESSOR)));
    size_t shared =
        shared_bytes + kernel->shared_bytes + card_attribute(RESERVED_SHARED_MEMORY_PER_BLOCK);
    *blocks = smaller(card_attribute(MAX_BLOCKS_PER_MULTIPROCESSOR),
                      threads / round_up(block_threads, card_attribute(WARP_SIZE)));
    if (shared)
        *blocks = smaller(*blocks, card_attribute(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) / shared);
    return SUCCESS;
}
ALIAS(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
      cuOccupancyMaxActiveBlocksPerMultiprocessor)

ACCEPTED(cuFuncSetCacheConfig)
ACCEPTED(cuTensorMapEncodeTiled) /* Only a kernel reads the result. */
ACCEPTED(cuTensorMapEncodeIm2col)

/* The runtime's calls, which name a kernel by its host function */

API int cudaLaunchKernel(const void *function, dim3 grid, dim3 block, void **arguments,
                         size_t shared_bytes) {
    struct kernel *kernel;
    return as_last_error(registered_kernel(function, &kernel)
                             ?: check_launch(kernel, grid, block, shared_bytes, INVALID_CONFIGURATION));
}
ALIAS(cudaLaunchCooperativeKernel, cudaLaunchKernel)
ALIAS(__cudaLaunchKernel, cudaLaunchKernel)

API int cudaLaunchKernelExC(const struct runtime_launch *launch, const void *function) {
    return cudaLaunchKernel(function, launch->grid, launch->block, NULL, launch->shared_bytes);
}

API int cudaFuncGetAttributes(struct function_attributes *out, const void *function) {
    struct kernel *kernel;
    int status = registered_kernel(function, &kernel);
    if (status != SUCCESS) return as_last_error(status);
    *out = (struct function_attributes){
        .max_threads = max_threads(kernel),
        .registers = kernel->registers,
        .ptx_version = card_architecture(),
        .binary_version = card_architecture(),
        .max_dynamic_shared_bytes = max_dynamic_shared_bytes(kernel),
    };
    return SUCCESS;
}

API int cudaFuncSetAttribute(const void *function, int attribute, int value) {
    struct kernel *kernel;
    return as_last_error(registered_kernel(function, &kernel)
                             ?: cuFuncSetAttribute(kernel, attribute, value));
}
ALIAS(cudaKernelSetAttributeForDevice, cudaFuncSetAttribute)

API int cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *function,
                                                      int block_threads, size_t shared_bytes) {
    struct kernel *kernel;
    return as_last_error(
        registered_kernel(function, &kernel)
            ?: cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, block_threads, shared_bytes));
}
ALIAS(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
      cudaOccupancyMaxActiveBlocksPerMultiprocessor)

ACCEPTED(cudaFuncSetCacheConfig)

/* `<<<...>>>` pushes its sizes, evaluates the arguments, which may launch too, and pops them. */

static __thread struct runtime_launch configurations[CONFIGURATION_DEPTH];
static __thread unsigned pushed;

API int __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, void *stream) {
    configurations[pushed++ % CONFIGURATION_DEPTH] =
        (struct runtime_launch){grid, block, shared_bytes, stream};
    return SUCCESS;
}

API int __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes, void **stream) {
    struct runtime_launch launch = configurations[--pushed % CONFIGURATION_DEPTH];
    *grid = launch.grid;
    *block = launch.block;
    *shared_bytes = launch.shared_bytes;
    *stream = launch.stream;
    return SUCCESS;
}
