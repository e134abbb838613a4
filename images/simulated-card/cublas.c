/* cuBLAS: matrix products, whose results stay on the card. */
#include <stdlib.h>
#include <string.h>

#include "simulated.h"

#define HANDLE_BYTES (1 << 16)
#define ALLOCATION_FAILED 3 /* cublasStatus_t */
#define HEURISTIC_BYTES 96 /* cublasLtMatmulHeuristicResult_t */

/* Zeros, so that a call which reaches the real library finds a handle that is not initialised. */
struct handle {
    char zeros[HANDLE_BYTES];
    int math_mode, pointer_mode;
};

/* Every model's first pass gets here, so this also pays for the kernels that the pass loads. */
API int cublasCreate_v2(struct handle **out) {
    if (!charge_once(current_device(), FIRST_PASS)) return ALLOCATION_FAILED;
    *out = calloc(1, sizeof **out);
    return SUCCESS;
}
ALIAS(cublasLtCreate, cublasCreate_v2)

API int cublasDestroy_v2(struct handle *handle) {
    free(handle);
    return SUCCESS;
}
ALIAS(cublasLtDestroy, cublasDestroy_v2)

API int cublasSetMathMode(struct handle *handle, int mode) {
    handle->math_mode = mode;
    return SUCCESS;
}

API int cublasGetMathMode(const struct handle *handle, int *mode) {
    *mode = handle->math_mode;
    return SUCCESS;
}

API int cublasSetPointerMode_v2(struct handle *handle, int mode) {
    handle->pointer_mode = mode;
    return SUCCESS;
}

API int cublasGetPointerMode_v2(const struct handle *handle, int *mode) {
    *mode = handle->pointer_mode;
    return SUCCESS;
}

/* One algorithm, which needs no workspace. */
API int cublasLtMatmulAlgoGetHeuristic(void *handle, void *operation, void *a, void *b, void *c,
                                       void *d, void *preference, int wanted, void *results,
                                       int *count) {
    memset(results, 0, HEURISTIC_BYTES);
    *count = 1;
    return SUCCESS;
}

GIVES_HANDLE(cublasLtMatmulDescCreate)
GIVES_HANDLE(cublasLtMatmulPreferenceCreate)
GIVES_HANDLE(cublasLtMatrixLayoutCreate)
ACCEPTED(cublasLtMatmulDescSetAttribute)
ACCEPTED(cublasLtMatmulPreferenceSetAttribute)
ACCEPTED(cublasLtMatrixLayoutSetAttribute)
ACCEPTED(cublasLtMatmulDescDestroy)
ACCEPTED(cublasLtMatmulPreferenceDestroy)
ACCEPTED(cublasLtMatrixLayoutDestroy)
ACCEPTED(cublasSetStream_v2)
ACCEPTED(cublasSetWorkspace_v2)

#define PRODUCTS(type)                                                                             \
    ACCEPTED(cublas##type##gemm_v2)                                                                \
    ACCEPTED(cublas##type##gemmBatched)                                                            \
    ACCEPTED(cublas##type##gemmStridedBatched)                                                     \
    ACCEPTED(cublas##type##gemv_v2)

PRODUCTS(S)
PRODUCTS(D)
PRODUCTS(C)
PRODUCTS(Z)
ACCEPTED(cublasHgemm)
ACCEPTED(cublasSgemmEx)
ACCEPTED(cublasGemmEx)
ACCEPTED(cublasGemmBatchedEx)
ACCEPTED(cublasGemmStridedBatchedEx)
ACCEPTED(cublasLtMatmul)
