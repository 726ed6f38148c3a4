// Known launches and copies for a real GPU. The driver compiles the kernel, so no toolkit is needed.
#include "../common.h"

#include <cuda.h>

#define CUDA(call) CHECK((call) == CUDA_SUCCESS)

enum { BLOCKS = 8, THREADS = 128, WORDS = BLOCKS * THREADS };

// Each thread waits for a number of nanoseconds, then adds 1 to its word by way of shared memory.
static const char source[] = ".version 7.0\n.target sm_50\n.address_size 64\n"
                             ".visible .entry linger(.param .u64 words, .param .u64 ns) {\n"
                             "  .shared .align 4 .b8 tile[512];\n"
                             "  .reg .pred more; .reg .u32 own, index, value; .reg .u64 place, step, until, now;\n"
                             "  ld.param.u64 step, [ns]; mov.u64 until, %globaltimer; add.u64 until, until, step;\n"
                             "again: mov.u64 now, %globaltimer; setp.lt.u64 more, now, until; @more bra again;\n"
                             "  mov.u32 own, %tid.x; mov.u32 index, %ctaid.x; mad.lo.u32 index, index, 128, own;\n"
                             "  mov.u32 value, tile; mad.lo.u32 own, own, 4, value;\n"
                             "  ld.param.u64 place, [words]; cvta.to.global.u64 place, place;\n"
                             "  mad.wide.u32 place, index, 4, place;\n"
                             "  st.volatile.shared.u32 [own], 1; ld.volatile.shared.u32 value, [own];\n"
                             "  red.global.add.u32 [place], value; ret;\n"
                             "}\n";

static NOINLINE void prepare(void) { burn_ms(100); }

static NOINLINE void step(CUfunction kernel, CUdeviceptr words, const CUstream *streams) {
    unsigned long long duration_ns = 20000000;
    void *arguments[] = {&words, &duration_ns};
    for (int index = 0; index < 2; index++) {
        CUDA(cuLaunchKernel(kernel, BLOCKS, 1, 1, THREADS, 1, 1, 256, streams[index], arguments, NULL));
    }
    CUDA(cuCtxSynchronize());
}

int main(void) {
    static unsigned host[WORDS];
    CUdevice device;
    CUcontext context;
    CUmodule module;
    CUfunction kernel;
    CUdeviceptr words;
    CUstream streams[2];
    int registers;
    CUDA(cuInit(0));
    CUDA(cuDeviceGet(&device, 0));
    CUDA(cuDevicePrimaryCtxRetain(&context, device));
    CUDA(cuCtxSetCurrent(context));
    CUDA(cuModuleLoadData(&module, source));
    CUDA(cuModuleGetFunction(&kernel, module, "linger"));
    CUDA(cuFuncGetAttribute(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS, kernel));
    CUDA(cuStreamCreate(&streams[0], 0));
    CUDA(cuStreamCreate(&streams[1], 0));
    CUDA(cuMemAlloc(&words, sizeof host));
    CUDA(cuMemcpyHtoD(words, host, sizeof host));
    CUDA(cuMemsetD32(words, 1, WORDS));
    for (int turn = 0; turn < 3; turn++) {
        prepare();
        step(kernel, words, streams);
    }
    CUDA(cuMemcpyDtoH(host, words, sizeof host));
    CHECK(host[0] == 7 && host[WORDS - 1] == 7);
    printf("%d\n", registers);
}
