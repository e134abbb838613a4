/* Where kernels come from: modules that are loaded at run time, and code linked into libraries. */
#include <fcntl.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "simulated.h"

struct module {
    bool is_read; /* Only a cubin's kernels are known by name. */
    struct kernel *kernels;
    size_t count;
};

static int check_fit(enum fit fit, const char *source) {
    if (fit == NOT_GPU_CODE) return refuse(INVALID_IMAGE, "%s is not GPU code", source);
    if (fit == FITS_AS_PTX) note_ptx(source);
    if (fit != NO_FIT) return SUCCESS;
    return refuse(NO_CODE_FOR_CARD,
                  "no kernel image is available for execution on the device: %s has none for sm_%d",
                  source, card_architecture());
}

API int cuModuleLoadData(struct module **out, const void *code) {
    int status = check_fit(fit_of(code), "a module");
    if (status != SUCCESS) return status;
    struct module *module = *out = calloc(1, sizeof *module);
    module->is_read = is_cubin(code);
    if (module->is_read) module->kernels = cubin_kernels(code, &module->count);
    return SUCCESS;
}
ALIAS(cuModuleLoadDataEx, cuModuleLoadData)
ALIAS(cuModuleLoadFatBinary, cuModuleLoadData)

API int cuModuleLoad(struct module **out, const char *path) {
    struct stat about;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0 || fstat(file, &about) != 0) return refuse(FILE_NOT_FOUND, "cannot read %s", path);
    char *code = calloc(1, about.st_size + sizeof(uint64_t)); /* PTX ends at a zero. */
    bool is_whole = read(file, code, about.st_size) == about.st_size;
    int status = is_whole ? cuModuleLoadData(out, code) : refuse(FILE_NOT_FOUND, "cut: %s", path);
    for (size_t i = 0; status == SUCCESS && i < (*out)->count; i++)
        (*out)->kernels[i].file = strdup(path);
    free(code);
    close(file);
    return status;
}

API int cuModuleGetFunction(struct kernel **out, struct module *module, const char *name) {
    if (!module->is_read) {
        *out = malloc(sizeof **out);
        **out = unread_kernel(strdup(name));
        return SUCCESS;
    }
    for (size_t i = 0; i < module->count; i++) {
        *out = &module->kernels[i];
        if (strcmp((*out)->name, name) == 0) return SUCCESS;
    }
    return refuse(NOT_FOUND, "the module has no kernel %s", name);
}

ACCEPTED(cuModuleUnload)

/* As a library loads, code that nvcc wrote registers each kernel under its host function. */

struct registration {
    const void *host_function, *fatbin;
    struct kernel kernel;
    bool fits;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *registrations;

static int by_host_function(const void *left, const void *right) {
    const struct registration *a = left, *b = right;
    return (a->host_function > b->host_function) - (a->host_function < b->host_function);
}

API const void *__cudaRegisterFatBinary(const void *fatbin) { return fatbin; }

static void add_registration(struct registration *entry) {
    pthread_mutex_lock(&lock);
    /* A library that was unloaded may have left one at this address. */
    *(struct registration **)tsearch(entry, &registrations, by_host_function) = entry;
    pthread_mutex_unlock(&lock);
}

API void __cudaRegisterFunction(const void *fatbin, const void *host_function, char *device_function,
                                const char *name) {
    struct registration *entry = malloc(sizeof *entry);
    *entry = (struct registration){host_function, fatbin, unread_kernel(name), false};
    add_registration(entry);
}

API char __cudaInitModule(void) { return true; }
ACCEPTED(__cudaRegisterFatBinaryEnd)
ACCEPTED(__cudaRegisterHostVar)
ACCEPTED(__cudaRegisterUnifiedTable)
ACCEPTED(__cudaRegisterVar)
ACCEPTED(__cudaUnregisterFatBinary)

/* The code is looked at on first use, as the runtime does, so a kernel for other cards may idle. */
int registered_kernel(const void *host_function, struct kernel **kernel) {
    struct registration key = {.host_function = host_function};
    pthread_mutex_lock(&lock);
    struct registration **node = tfind(&key, &registrations, by_host_function);
    struct registration *entry = node ? *node : NULL;
    pthread_mutex_unlock(&lock);
    if (!entry) return refuse(INVALID_DEVICE_FUNCTION, "%p is no kernel", host_function);
    *kernel = &entry->kernel;
    if (entry->fits) return SUCCESS;
    enum fit fit = fit_of(entry->fatbin);
    int status = fit == FITS ? SUCCESS : check_fit(fit, library_at(host_function));
    entry->fits = status == SUCCESS;
    return status;
}

/* Since CUDA 13, `<<<...>>>` launches by a handle. Here that is the host function again. */
API int __cudaGetKernel(const void **handle, const void *host_function) {
    *handle = host_function;
    return SUCCESS;
}
ALIAS(cudaGetKernel, __cudaGetKernel)

API int cudaGetFuncBySymbol(struct kernel **kernel, const void *host_function) {
    return as_last_error(registered_kernel(host_function, kernel));
}

/* A library is a module whose kernels both the driver's and the runtime's calls accept. */

ALIAS(cuLibraryLoadData, cuModuleLoadData)
ALIAS(cudaLibraryLoadData, cuModuleLoadData)
ACCEPTED(cuLibraryUnload)
ACCEPTED(cudaLibraryUnload)

API int cuLibraryGetKernel(struct kernel **out, struct module *library, const char *name) {
    int status = cuModuleGetFunction(out, library, name);
    if (status != SUCCESS) return status;
    struct registration *entry = malloc(sizeof *entry);
    *entry = (struct registration){.host_function = &entry->kernel, .kernel = **out, .fits = true};
    add_registration(entry);
    *out = &entry->kernel;
    return SUCCESS;
}
ALIAS(cudaLibraryGetKernel, cuLibraryGetKernel)

/* The CuTe DSL loads its kernels through these two. Its own would start the runtime that it has
   linked in. */
API int cuda_dialect_init_library_once(void **library, int (*load)(void **),
                                       int (*prepare)(void **, int device)) {
    if (*library) return SUCCESS;
    return load(library) ?: prepare(library, current_device());
}
ACCEPTED(cuda_dialect_unload_library_once)
