/* Streams, events and graphs. All work is done at once, so only a graph's capture has a state. */
#include <stdlib.h>

#include "simulated.h"

/* So long a time makes an autotuner try each candidate only once. */
#define ELAPSED_MILLISECONDS 1000.0f
#define LAST_BUILT_IN_STREAM 2 /* NULL, cudaStreamLegacy and cudaStreamPerThread */
#define HIGHEST_PRIORITY (-5)

struct capture {
    unsigned long long id;
    bool is_active;
    int owners;
    int device; /* Of its executable copies. */
};

/* A stream or an event. A stream joins a capture by waiting for an event that is in it. */
struct queue {
    struct capture *capture;
    int priority;
};

void *new_handle(void) {
    static uintptr_t last = 0x10000;
    return (void *)__atomic_add_fetch(&last, 16, __ATOMIC_RELAXED);
}

static struct queue *resolved(struct queue *stream) {
    static __thread struct queue built_in;
    return (uintptr_t)stream <= LAST_BUILT_IN_STREAM ? &built_in : stream;
}

static struct capture *capture_of(struct queue *queue) {
    struct capture *capture = resolved(queue)->capture;
    return capture && capture->is_active ? capture : NULL;
}

API void *card_graph_of(void *stream) { return capture_of(stream); }

API int cudaStreamCreateWithPriority(struct queue **out, unsigned flags, int priority) {
    *out = malloc(sizeof **out);
    **out = (struct queue){.priority = priority};
    return SUCCESS;
}
ALIAS(cuStreamCreateWithPriority, cudaStreamCreateWithPriority)

API int cudaStreamCreate(struct queue **out) { return cudaStreamCreateWithPriority(out, 0, 0); }
ALIAS(cudaStreamCreateWithFlags, cudaStreamCreate)
ALIAS(cudaEventCreate, cudaStreamCreate)
ALIAS(cudaEventCreateWithFlags, cudaStreamCreate)
ALIAS(cuStreamCreate, cudaStreamCreate)
ALIAS(cuEventCreate, cudaStreamCreate)

API int cudaStreamDestroy(struct queue *queue) {
    if (resolved(queue) == queue) free(queue);
    return SUCCESS;
}
ALIAS(cudaEventDestroy, cudaStreamDestroy)
ALIAS(cuStreamDestroy_v2, cudaStreamDestroy)
ALIAS(cuEventDestroy_v2, cudaStreamDestroy)

API int cudaDeviceGetStreamPriorityRange(int *lowest, int *highest) {
    if (lowest) *lowest = 0;
    if (highest) *highest = HIGHEST_PRIORITY;
    return SUCCESS;
}

API int cudaStreamGetPriority(struct queue *stream, int *priority) {
    *priority = resolved(stream)->priority;
    return SUCCESS;
}

API int cudaEventRecord(struct queue *event, struct queue *stream) {
    resolved(event)->capture = capture_of(stream);
    return SUCCESS;
}
ALIAS(cudaEventRecordWithFlags, cudaEventRecord)
ALIAS(cuEventRecord, cudaEventRecord)

API int cudaStreamWaitEvent(struct queue *stream, struct queue *event) {
    if (capture_of(event)) resolved(stream)->capture = capture_of(event);
    return SUCCESS;
}
ALIAS(cuStreamWaitEvent, cudaStreamWaitEvent)

API int cudaEventElapsedTime(float *milliseconds) {
    static unsigned state;
    const char *seed = getenv("BUILDER_CARD_TIMING_SEED");
    if (seed && !state) state = atoi(seed);
    *milliseconds = ELAPSED_MILLISECONDS + (seed ? rand_r(&state) % 1000 : 0);
    return SUCCESS;
}
ALIAS(cudaEventElapsedTime_v2, cudaEventElapsedTime)
ALIAS(cuEventElapsedTime, cudaEventElapsedTime)
ALIAS(cuEventElapsedTime_v2, cudaEventElapsedTime)

API int cudaLaunchHostFunc(struct queue *stream, void (*function)(void *), void *data) {
    if (capture_of(stream)) return as_last_error(unmodelled("a host function in a graph"));
    function(data);
    return SUCCESS;
}

API int cudaStreamAddCallback(void *stream, void (*callback)(void *, int, void *), void *data) {
    callback(stream, SUCCESS, data);
    return SUCCESS;
}

ACCEPTED(cudaEventQuery)
ACCEPTED(cudaEventSynchronize)
ACCEPTED(cudaStreamQuery)
ACCEPTED(cudaStreamSynchronize)
ACCEPTED(cuEventQuery)
ACCEPTED(cuEventSynchronize)
ACCEPTED(cuStreamQuery)
ACCEPTED(cuStreamSynchronize)

/* Graphs */

API int cudaStreamBeginCapture(struct queue *stream) {
    if (capture_of(stream)) return as_last_error(refuse(ILLEGAL_STATE, "captured twice"));
    struct capture *capture = malloc(sizeof *capture); /* Never freed: old events point to it. */
    *capture = (struct capture){.id = (uintptr_t)new_handle(), .is_active = true, .owners = 1};
    resolved(stream)->capture = capture;
    return SUCCESS;
}

API int cudaStreamEndCapture(struct queue *stream, void **graph) {
    struct capture *capture = capture_of(stream);
    if (!capture) return as_last_error(refuse(ILLEGAL_STATE, "the stream is not being captured"));
    capture->is_active = false;
    *graph = capture;
    return SUCCESS;
}

API int cudaStreamIsCapturing(struct queue *stream, int *status) {
    *status = capture_of(stream) != NULL;
    return SUCCESS;
}
ALIAS(cuStreamIsCapturing, cudaStreamIsCapturing)

API int cudaStreamGetCaptureInfo_v3(struct queue *stream, int *status, unsigned long long *id,
                                    void **graph, void **dependencies, void **edges,
                                    size_t *dependency_count) {
    struct capture *capture = capture_of(stream);
    if (id && capture) *id = capture->id;
    if (graph) *graph = capture;
    if (dependencies) *dependencies = NULL;
    if (edges) *edges = NULL;
    if (dependency_count) *dependency_count = 0;
    return cudaStreamIsCapturing(stream, status);
}
ALIAS(cudaStreamGetCaptureInfo, cudaStreamGetCaptureInfo_v3) /* Its name in CUDA 13 */

API int cudaStreamGetCaptureInfo_v2(struct queue *stream, int *status, unsigned long long *id,
                                    void **graph, void **dependencies, size_t *dependency_count) {
    return cudaStreamGetCaptureInfo_v3(stream, status, id, graph, dependencies, NULL,
                                       dependency_count);
}

/* torch asks only whether a graph is empty. */
API int cudaGraphGetNodes(void *graph, void **nodes, size_t *count) {
    if (nodes) return as_last_error(unmodelled("a graph's list of nodes"));
    *count = 1;
    return SUCCESS;
}

API int cudaThreadExchangeStreamCaptureMode(int *mode) {
    static __thread int kept;
    int given = *mode;
    *mode = kept;
    kept = given;
    return SUCCESS;
}

/* A graph is kept until it and every executable copy of it are destroyed. */
API int cudaGraphInstantiate(struct capture **executable, struct capture *graph) {
    graph->device = current_device();
    if (!charge(graph->device, card_overhead(GRAPH))) return as_last_error(OUT_OF_MEMORY);
    graph->owners++;
    *executable = graph;
    return SUCCESS;
}
ALIAS(cudaGraphInstantiateWithFlags, cudaGraphInstantiate)

API int cudaGraphDestroy(struct capture *graph) {
    if (graph && --graph->owners == 0) tell_destruction(graph);
    return SUCCESS;
}

API int cudaGraphExecDestroy(struct capture *executable) {
    if (executable) refund(executable->device, card_overhead(GRAPH));
    return cudaGraphDestroy(executable);
}

API int cudaGraphLaunch(struct capture *graph) { return as_last_error(tell_replay(graph)); }

GIVES_HANDLE(cudaUserObjectCreate)
ACCEPTED(cudaGraphRetainUserObject)
ACCEPTED(cudaGraphUpload)
