// Uses the stand-in GPU in the way that the argument names.
#include "../common.h"

#include "stand_in.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>

static const struct kernel stencil = {"_Z7stencilIdEvPT_i", 40000, {2, 3, 4}, {5, 6, 7}, 38, 1024, 2048, 16};
static const struct kernel reduce = {"reduce", 10000, {9, 1, 1}, {256, 1, 1}, 12, 0, 0, 0};
static const struct kernel tiny = {"tiny", 2, {1, 1, 1}, {32, 1, 1}, 8, 0, 0, 0};
static const struct kernel endless = {"endless", 1000000000, {1, 1, 1}, {32, 1, 1}, 8, 0, 0, 0};
static const struct kernel oversized = {"oversized", 1, {1, 1, 1}, {4096, 1, 1}, 8, 0, 0, 0};

static NOINLINE void upload(void) {
    cudaMemcpyAsync(50000000, TO_DEVICE, PINNED, 0);
    cudaMemset(4000);
    cudaMemcpyPeer(3000);
    keep();
}

static NOINLINE void prepare(void) { burn_ms(60); }

static NOINLINE void step(void) {
    errno = EDOM;
    cudaLaunchKernel(&stencil, 0);
    cudaLaunchKernel(&reduce, 1);
    cudaGetLastError();
    cudaDeviceSynchronize();
    CHECK(errno == EDOM);
}

static NOINLINE void download(void) {
    cudaLaunchKernel(&stencil, 0);
    cudaMemcpyAsync(2000000, TO_HOST, PAGEABLE, 0);
    cudaMemcpy(100000000, TO_HOST);
    keep();
}

static NOINLINE void solve(void) {
    upload();
    for (int turn = 0; turn < 3; turn++) {
        prepare();
        step();
    }
    download();
    printf("%ld\n", stand_in.idle_ns);
}

static pthread_barrier_t barrier;

static void *racer(void *stream) {
    pthread_barrier_wait(&barrier);
    start_driver();
    pthread_barrier_wait(&barrier);
    for (int turn = 0; turn < 2000; turn++) {
        cudaLaunchKernel(&tiny, (int)(size_t)stream);
    }
    return NULL;
}

static void race(void) {
    pthread_t threads[4];
    pthread_barrier_init(&barrier, NULL, 4);
    for (size_t index = 0; index < 4; index++) {
        CHECK(pthread_create(&threads[index], NULL, racer, (void *)(index * 50)) == 0);
    }
    for (size_t index = 0; index < 4; index++) {
        pthread_join(threads[index], NULL);
    }
    cudaDeviceSynchronize();
    printf("%d %d %zu\n", stand_in.subscriptions, stand_in.registrations, stand_in.buffer_bytes);
}

static NOINLINE void five_kernels(void) {
    for (int turn = 0; turn < 5; turn++) {
        cudaLaunchKernel(&tiny, 0);
    }
    cudaStreamSynchronize(0);
    keep();
}

static void await_flush(void) {
    for (int seen = stand_in.flushes; __atomic_load_n(&stand_in.flushes, __ATOMIC_SEQ_CST) < seen + 2;) {
        usleep(10000);
    }
}

// Fills more than one small buffer, with less than 1 GiB of address space.
static void cramped(void) {
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){1 << 30, 1 << 30}) == 0);
    for (int turn = 0; turn < 100; turn++) {
        five_kernels();
    }
}

int main(int count, char **arguments) {
    CHECK(count == 2);
#define SCENARIO(name) (strcmp(arguments[1], name) == 0)
    stand_in.is_taken = SCENARIO("taken");
    stand_in.drops = SCENARIO("drops") ? 2 : 0;
    if (SCENARIO("race")) {
        race();
        return 0;
    }
    start_driver();
    if (SCENARIO("solve")) {
        solve();
        return 0;
    }
    five_kernels();
    if (SCENARIO("reset")) {
        cudaDeviceReset();
    } else if (SCENARIO("graph")) {
        CHECK(cudaLaunchKernel(&oversized, 0) != 0);
        cudaStreamBeginCapture();
        cudaLaunchKernel(&reduce, 0);
        cudaStreamEndCapture();
        cudaGraphLaunch(&reduce, 3);
        cudaDeviceSynchronize();
    } else if (SCENARIO("unfinished")) {
        cudaLaunchKernel(&endless, 0);
    } else if (SCENARIO("hang")) {
        await_flush();
        cudaLaunchKernel(&endless, 0);
        announce();
        cudaDeviceSynchronize();
    } else if (SCENARIO("fork")) {
        int status = 0;
        if (fork() == 0) {
            exit(0);
        }
        CHECK(wait(&status) > 0 && status == 0);
    } else if (SCENARIO("fatal")) {
        stand_in_fail();
    } else if (SCENARIO("cramped")) {
        cramped();
    } else if (SCENARIO("_exit")) {
        _exit(0);
    } else if (SCENARIO("exec")) {
        execlp("true", "true", NULL);
    } else if (SCENARIO("killed")) {
        await_flush();
        cudaGraphLaunch(&endless, 1);
        raise(SIGKILL);
    } else if (SCENARIO("early") || SCENARIO("late")) {
        stand_in.skew_ns = SCENARIO("early") ? -100000000000000 : 100000000000000;
        five_kernels();
    } else if (SCENARIO("jump")) {
        stand_in.jump_ns = 1000000000;
    } else if (SCENARIO("managed")) {
        cudaMallocManaged();
    } else if (SCENARIO("poll")) {
        for (int turn = 0; turn < 100; turn++) {
            cudaStreamQuery(0);
        }
    }
    printf("%d %d\n", stand_in.subscriptions, stand_in.registrations);
}
