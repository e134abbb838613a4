/* Says why a call failed: in the error's own text, on standard error, and in the compile log. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "simulated.h"

#define REASON_BYTES 512 /* Triton copies an error's text into a buffer of 1024. */
#define PREFIX "simulated card: "

enum { NVML_NOT_SUPPORTED = 3, NCCL_INVALID_USAGE = 5, CUBLAS_NOT_SUPPORTED = 15 };

static __thread char reason[REASON_BYTES];
static __thread int reason_status, last_error;

/* One line of the guard's compile log, in one write. */
static void log_event(const char *event, const char *what) {
    const char *path = getenv("BUILDER_JIT_LOG");
    int file = path ? open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666) : -1;
    if (file < 0) return;
    char plain[REASON_BYTES];
    snprintf(plain, sizeof plain, "%s", what);
    for (char *c = plain; *c; c++)
        if (*c < ' ' || *c > '~' || *c == '"' || *c == '\\') *c = '?';
    dprintf(file, "{\"event\": \"%s\", \"what\": \"%s\"}\n", event, plain);
    close(file);
}

static const char *set_reason(enum status status, const char *format, va_list arguments) {
    char *text = stpcpy(reason, PREFIX);
    vsnprintf(text, REASON_BYTES - strlen(PREFIX), format, arguments);
    reason_status = status;
    return text;
}

/* For what a real card would refuse too. */
int refuse(enum status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    set_reason(status, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s\n", reason);
    return status;
}

/* For what a real card would answer. It is logged, as the caller may go on along another path. */
int unmodelled(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    log_event("unmodelled", set_reason(NOT_SUPPORTED, format, arguments));
    va_end(arguments);
    strncat(reason, " is not modelled", REASON_BYTES - strlen(reason) - 1);
    fprintf(stderr, "%s\n", reason);
    return NOT_SUPPORTED;
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

int unmodelled_call(const char *name) {
    int status = unmodelled("%s", name);
    if (starts_with(name, "cublas")) return CUBLAS_NOT_SUPPORTED;
    if (starts_with(name, "nccl")) return NCCL_INVALID_USAGE;
    if (starts_with(name, "nvml")) return NVML_NOT_SUPPORTED;
    return starts_with(name, "cuda") ? as_last_error(status) : status;
}

/* A real driver would compile here, and no seal that is made without one can hold the result. */
void note_ptx(const char *source) { log_event("ptx", source); }

const char *library_at(const void *address) {
    Dl_info found;
    return dladdr(address, &found) && found.dli_fname ? basename(found.dli_fname) : "a module";
}

const char *last_reason(void) { return reason; }

/* The runtime keeps a failure for cudaGetLastError, which is how `<<<...>>>` reports one. */
int as_last_error(int status) {
    if (status != SUCCESS) last_error = status;
    return status;
}

API int cudaPeekAtLastError(void) { return last_error; }

API int cudaGetLastError(void) {
    int status = last_error;
    last_error = SUCCESS;
    return status;
}

API const char *cudaGetErrorString(int status) {
    if (status == SUCCESS) return "no error";
    if (status == OUT_OF_MEMORY) return "out of memory"; /* Callers look for these words. */
    return status == reason_status ? reason : PREFIX "an earlier call failed";
}
ALIAS(cudaGetErrorName, cudaGetErrorString)

API int cuGetErrorString(int status, const char **text) {
    *text = cudaGetErrorString(status);
    return SUCCESS;
}
ALIAS(cuGetErrorName, cuGetErrorString)

/* torch subscribes to the driver's own log, which stays empty. */
ACCEPTED(cuLogsRegisterCallback)
ACCEPTED(cuLogsUnregisterCallback)
