/* The library's side of bookkeeping/: it loads that package into a Python that imports torch, and
   tells it of launches and graph replays. */
#include <dlfcn.h>
#include <string.h>

#include "simulated.h"

struct observer {
    int (*launch)(const void *kernel, const char *name, const char *file, const dim3 *grid,
                  void **parameters, void *graph);
    int (*replay)(void *graph);
    void (*destruction)(void *graph);
};

static struct observer observer;
static __thread bool is_paused;

/* Until this is called, nothing is computed, and all card memory reads as zeros. */
API void card_observe(const struct observer *given) { observer = *given; }

/* The copies that a torch operation makes by itself would move what its kernels never wrote. */
API void card_pause(bool paused) { is_paused = paused; }

API int card_unmodelled(const char *what) { return unmodelled("%s", what); }

bool computes_on(void *stream) { return observer.launch && !is_paused && !card_graph_of(stream); }

int tell_launch(const struct kernel *kernel, dim3 grid, void **parameters, void *stream) {
    if (!observer.launch) return SUCCESS;
    return observer.launch(kernel, kernel->name, kernel->file, &grid, parameters,
                           card_graph_of(stream));
}

int tell_replay(void *graph) { return observer.replay ? observer.replay(graph) : SUCCESS; }

/* Python's interface. The symbols are null in any other program. */

#define PYTHON __attribute__((weak, visibility("default")))
enum { PY_FILE_INPUT = 257 };

PYTHON int Py_IsInitialized(void);
PYTHON int PySys_AddAuditHook(int (*hook)(const char *, void *, void *), void *data);
PYTHON void *PyTuple_GetItem(void *tuple, long index);
PYTHON const char *PyUnicode_AsUTF8(void *text);
PYTHON void *Py_BuildValue(const char *format, ...);
PYTHON void *PyRun_StringFlags(const char *code, int start, void *globals, void *locals, void *flags);

/* A graph may also be destroyed after Python has shut down. */
void tell_destruction(void *graph) {
    if (observer.destruction && Py_IsInitialized()) observer.destruction(graph);
}

static const char LOAD_PACKAGE[] =
    "import importlib.util, os, sys\n"
    "file = os.path.join(os.path.dirname(library), 'bookkeeping', '__init__.py')\n"
    "spec = importlib.util.spec_from_file_location('_builder_card', file)\n"
    "package = sys.modules[spec.name] = importlib.util.module_from_spec(spec)\n"
    "spec.loader.exec_module(package)\n"
    "package.activate()\n";

static bool is_part_of(const char *module, const char *package) {
    size_t length = strlen(package);
    return strncmp(module, package, length) == 0 && (!module[length] || module[length] == '.');
}

static int on_audit_event(const char *event, void *arguments, void *data) {
    static bool is_loaded;
    if (is_loaded || strcmp(event, "import") != 0) return 0;
    const char *module = PyUnicode_AsUTF8(PyTuple_GetItem(arguments, 0));
    if (!module) return -1;
    if (!is_part_of(module, "torch") && !is_part_of(module, "triton")) return 0;
    is_loaded = true;
    Dl_info self;
    dladdr(on_audit_event, &self);
    void *names = Py_BuildValue("{ss}", "library", self.dli_fname);
    return names && PyRun_StringFlags(LOAD_PACKAGE, PY_FILE_INPUT, names, names, NULL) ? 0 : -1;
}

/* An audit hook needs no file in the image and no PYTHONPATH, which a start script may replace,
   and it leaves the image's own sitecustomize alone. */
__attribute__((constructor)) static void watch_imports(void) {
    if (PySys_AddAuditHook && !Py_IsInitialized()) PySys_AddAuditHook(on_audit_event, NULL);
}
