// Kernels whose limits the driver is asked for: one with a bound and shared memory, one with many registers.
extern "C" __global__ void __launch_bounds__(128) bounded(float *values) {
    __shared__ float tile[1024];
    if (!values) return;
    tile[threadIdx.x] = values[threadIdx.x];
    __syncthreads();
    values[threadIdx.x] = tile[1023 - threadIdx.x];
}

extern "C" __global__ void hungry(volatile float *values) {
    float held[100];
    if (!values) return;
#pragma unroll
    for (int i = 0; i < 100; i++) held[i] = values[i];
#pragma unroll
    for (int i = 0; i < 100; i++) values[i] = held[99 - i];
}
