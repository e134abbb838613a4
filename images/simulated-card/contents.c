/* What card memory holds: copies and fills, and zeros in place of whatever is not computed. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "simulated.h"

#define MOST_BYTES ((size_t)16 << 20) /* A longer copy to the card is of weights or activations. */
#define PAGES_AT_ONCE 4096

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

static bool is_zero(const char *start, size_t bytes) {
    return bytes == 0 || (start[0] == 0 && memcmp(start, start + 1, bytes - 1) == 0);
}

/* Whether any byte is not zero. A page that was never written is not read. */
API bool card_holds_data(const char *start, size_t bytes) {
    size_t page = getpagesize();
    const char *end = start + bytes;
    unsigned char resident[PAGES_AT_ONCE];
    for (const char *at = start - (uintptr_t)start % page; at < end;) {
        size_t pages = smaller(PAGES_AT_ONCE, (end - at + page - 1) / page);
        if (mincore((void *)at, pages * page, resident) != 0) return true;
        for (size_t i = 0; i < pages; i++, at += page) {
            const char *first = at < start ? start : at;
            if (resident[i] & 1 && !is_zero(first, smaller(at + page - first, end - first)))
                return true;
        }
    }
    return false;
}

static void clear(char *start, size_t bytes) {
    if (!is_zero(start, bytes)) memset(start, 0, bytes);
}

/* Writes zeros, and gives the whole pages among them back to the host. */
API void card_wipe(char *start, size_t bytes) {
    size_t page = getpagesize(), head = smaller(-(uintptr_t)start % page, bytes);
    size_t middle = block_at(start).mapping ? (bytes - head) / page * page : 0;
    clear(start, head);
    if (middle) madvise(start + head, middle, MADV_DONTNEED);
    clear(start + head + middle, bytes - head - middle);
}

static bool is_on_card(const void *address) { return block_at(address).type == DEVICE_MEMORY; }

API int cudaMemcpyAsync(void *to, const void *from, size_t bytes, int direction, void *stream) {
    if (bytes == 0) return SUCCESS;
    if (is_on_card(to)) {
        if (!computes_on(stream)) return SUCCESS;
        if (bytes > MOST_BYTES || is_zero(from, bytes))
            card_wipe(to, bytes);
        else
            memmove(to, from, bytes);
    } else if (is_on_card(from) && !computes_on(stream)) {
        memset(to, 0, bytes);
    } else {
        memmove(to, from, bytes);
    }
    return SUCCESS;
}

API int cuMemcpyAsync(void *to, const void *from, size_t bytes, void *stream) {
    return cudaMemcpyAsync(to, from, bytes, 0, stream);
}
ALIAS(cuMemcpyDtoDAsync_v2, cuMemcpyAsync)
ALIAS(cuMemcpyDtoHAsync_v2, cuMemcpyAsync)
ALIAS(cuMemcpyHtoDAsync_v2, cuMemcpyAsync)

API int cudaMemcpy(void *to, const void *from, size_t bytes) {
    return cuMemcpyAsync(to, from, bytes, NULL);
}
ALIAS(cuMemcpy, cudaMemcpy)
ALIAS(cuMemcpyDtoD_v2, cudaMemcpy)
ALIAS(cuMemcpyDtoH_v2, cudaMemcpy)
ALIAS(cuMemcpyHtoD_v2, cudaMemcpy)

API int cudaMemcpyPeerAsync(void *to, int to_device, const void *from, int from_device, size_t bytes,
                            void *stream) {
    return cuMemcpyAsync(to, from, bytes, stream);
}

API int cudaMemcpyPeer(void *to, int to_device, const void *from, int from_device, size_t bytes) {
    return cudaMemcpy(to, from, bytes);
}

API int cudaMemcpy2DAsync(char *to, size_t to_pitch, const char *from, size_t from_pitch,
                          size_t width, size_t height, int direction, void *stream) {
    if (is_on_card(to) && !computes_on(stream)) return SUCCESS;
    for (size_t row = 0; row < height; row++)
        cuMemcpyAsync(to + row * to_pitch, from + row * from_pitch, width, stream);
    return SUCCESS;
}

API int cudaMemcpy2D(char *to, size_t to_pitch, const char *from, size_t from_pitch, size_t width,
                     size_t height) {
    return cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, width, height, 0, NULL);
}

API int cudaMemsetAsync(char *start, int value, size_t bytes, void *stream) {
    bool on_card = is_on_card(start);
    if (on_card && !computes_on(stream)) return SUCCESS;
    if (on_card && (bytes > MOST_BYTES || value == 0))
        card_wipe(start, bytes);
    else if (block_at(start).type != UNREGISTERED_MEMORY)
        memset(start, value, bytes);
    return SUCCESS;
}
ALIAS(cuMemsetD8Async, cudaMemsetAsync)

API int cudaMemset(char *start, int value, size_t bytes) {
    return cudaMemsetAsync(start, value, bytes, NULL);
}
ALIAS(cuMemsetD8_v2, cudaMemset)

#define WIDE_MEMSET(bits)                                                                          \
    API int cuMemsetD##bits##Async(uint##bits##_t *start, uint##bits##_t value, size_t count,      \
                                   void *stream) {                                                 \
        size_t bytes = count * sizeof value;                                                       \
        if (!value || bytes > MOST_BYTES) return cudaMemsetAsync((char *)start, 0, bytes, stream); \
        if (computes_on(stream))                                                                   \
            for (size_t i = 0; i < count; i++) start[i] = value;                                   \
        return SUCCESS;                                                                            \
    }                                                                                              \
    API int cuMemsetD##bits##_v2(uint##bits##_t *start, uint##bits##_t value, size_t count) {      \
        return cuMemsetD##bits##Async(start, value, count, NULL);                                  \
    }

WIDE_MEMSET(16)
WIDE_MEMSET(32)

/* Only GPU code reads a symbol. */
ACCEPTED(cudaMemcpyToSymbol)
ACCEPTED(cudaMemcpyToSymbolAsync)
