// NVTX in each of its forms.
#include "../common.h"

#include <nvtx3/nvToolsExt.h>
#include <pthread.h>

static void *finish(void *range) {
    nvtxNameOsThreadA(gettid(), "finisher");
    usleep(50000);
    nvtxRangeEnd(*(nvtxRangeId_t *)range);
    return NULL;
}

int main(void) {
    nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
    nvtxEventAttributes_t event = {.version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE};
    nvtxRangePushA("narrow");
    nvtxRangePushW(L"wid\u00e9");
    nvtxMarkA("mark");
    nvtxRangePop();
    nvtxRangePushEx(&event);
    nvtxRangePop();
    // Each domain has its own stack, so these two may cross.
    event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    event.message.registered = nvtxDomainRegisterStringA(domain, "registered");
    nvtxDomainRangePushEx(domain, &event);
    nvtxRangePop();
    nvtxDomainMarkEx(domain, &event);
    nvtxDomainRangePop(domain);

    nvtxRangeId_t range = nvtxRangeStartA("handed over");
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, finish, &range) == 0 && pthread_join(thread, NULL) == 0);

    nvtxRangePop();
    nvtxRangeEnd(range);
    nvtxRangeStartA("forgotten");
    return 0;
}
