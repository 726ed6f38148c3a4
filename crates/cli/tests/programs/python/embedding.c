/* Usage: embedding LIBRARY. Loads Python, runs it, and goes on after unloading it. */
#include <dlfcn.h>
#include <unistd.h>

__attribute__((noinline)) static int run_script(void *python) {
    ((void (*)(void))dlsym(python, "Py_Initialize"))();
    int (*run)(const char *) = (int (*)(const char *))dlsym(python, "PyRun_SimpleString");
    int status = run("import sys; sys.path.append('.'); import work; work.burn(0.2)");
    ((void (*)(void))dlsym(python, "Py_Finalize"))();
    return status;
}

int main(int argc, char **argv) {
    void *python = dlopen(argv[argc - 1], RTLD_NOW | RTLD_GLOBAL);
    int status = run_script(python);
    dlclose(python);
    usleep(1000);
    return status;
}
