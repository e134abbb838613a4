/* The numbers and layouts of CUDA's interface that the simulation needs. The tests compare them
   with NVIDIA's headers of CUDA 12 and 13. */
#pragma once

#include <stddef.h>

/* The driver and the runtime give these the same numbers. */
enum status {
    SUCCESS = 0,
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    NOT_INITIALISED = 3,
    INVALID_CONFIGURATION = 9,
    INVALID_DEVICE_FUNCTION = 98,
    INVALID_DEVICE = 101,
    INVALID_IMAGE = 200,
    NO_CODE_FOR_CARD = 209,
    FILE_NOT_FOUND = 301,
    ILLEGAL_STATE = 401,
    NOT_FOUND = 500,
    OUT_OF_RESOURCES = 701,
    NOT_SUPPORTED = 801,
};

/* CUdevice_attribute and cudaDeviceAttr */
enum attribute {
    MAX_THREADS_PER_BLOCK = 1,
    MAX_BLOCK_DIM_X = 2,
    MAX_GRID_DIM_X = 5,
    MAX_SHARED_MEMORY_PER_BLOCK = 8,
    TOTAL_CONSTANT_MEMORY = 9,
    WARP_SIZE = 10,
    MAX_PITCH = 11,
    MAX_REGISTERS_PER_BLOCK = 12,
    CLOCK_RATE = 13,
    TEXTURE_ALIGNMENT = 14,
    MULTIPROCESSOR_COUNT = 16,
    CAN_MAP_HOST_MEMORY = 19,
    CONCURRENT_KERNELS = 31,
    ECC_ENABLED = 32,
    PCI_BUS_ID = 33,
    PCI_DEVICE_ID = 34,
    MEMORY_CLOCK_RATE = 36,
    GLOBAL_MEMORY_BUS_WIDTH = 37,
    L2_CACHE_SIZE = 38,
    MAX_THREADS_PER_MULTIPROCESSOR = 39,
    ASYNC_ENGINE_COUNT = 40,
    UNIFIED_ADDRESSING = 41,
    PCI_DOMAIN_ID = 50,
    COMPUTE_CAPABILITY_MAJOR = 75,
    COMPUTE_CAPABILITY_MINOR = 76,
    STREAM_PRIORITIES_SUPPORTED = 78,
    MAX_SHARED_MEMORY_PER_MULTIPROCESSOR = 81,
    MAX_REGISTERS_PER_MULTIPROCESSOR = 82,
    MANAGED_MEMORY = 83,
    COOPERATIVE_LAUNCH = 95,
    MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97,
    HOST_REGISTER_SUPPORTED = 99,
    VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED = 102,
    MAX_BLOCKS_PER_MULTIPROCESSOR = 106,
    GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED = 110,
    RESERVED_SHARED_MEMORY_PER_BLOCK = 111,
    MEMORY_POOLS_SUPPORTED = 115,
    CLUSTER_LAUNCH = 120,
    HANDLE_TYPE_FABRIC_SUPPORTED = 128,
    MULTICAST_SUPPORTED = 132,
    ATTRIBUTE_LIMIT = 256,
};

/* CUfunction_attribute and cudaFuncAttribute */
enum function_attribute {
    FUNCTION_MAX_THREADS = 0,
    FUNCTION_SHARED_BYTES = 1,
    FUNCTION_LOCAL_BYTES = 3,
    FUNCTION_REGISTERS = 4,
    FUNCTION_PTX_VERSION = 5,
    FUNCTION_BINARY_VERSION = 6,
    FUNCTION_MAX_DYNAMIC_SHARED_BYTES = 8,
    FUNCTION_ATTRIBUTE_LIMIT = 16, /* In CUDA 13.0 */
};

enum memory_type { UNREGISTERED_MEMORY = 0, HOST_MEMORY = 1, DEVICE_MEMORY = 2 };

typedef struct {
    unsigned x, y, z;
} dim3;

/* The first fields of cudaPointerAttributes */
struct pointer_attributes {
    enum memory_type type;
    int device;
    const void *device_pointer, *host_pointer;
};

/* The first fields of cudaFuncAttributes */
struct function_attributes {
    size_t shared_bytes, constant_bytes, local_bytes;
    int max_threads, registers, ptx_version, binary_version, cache_mode, max_dynamic_shared_bytes;
};

/* The first fields of cudaLaunchConfig_t and of CUlaunchConfig */
struct runtime_launch {
    dim3 grid, block;
    size_t shared_bytes;
    void *stream;
};
struct driver_launch {
    dim3 grid, block;
    unsigned shared_bytes;
    void *stream;
};
