// Writes `teams/traces.otf2` in Score-P's manner, in microseconds: a team of two threads with a
// critical section, two launches of which the first has lost its kernel, a copy, and a thread that
// is joined. With an argument, an attribute tells the team, and its worker does not wait at the end.
#include "../common.h"

#include <otf2/otf2.h>

#define OK(call) CHECK((call) == OTF2_SUCCESS)
#define EVENT(kind, us, ...) OK(OTF2_EvtWriter_##kind(events, attributes, us, __VA_ARGS__))
#define CALL(region, from, to) EVENT(Enter, from, region), EVENT(Leave, to, region)
#define DEFINE(kind, ...) OK(OTF2_GlobalDefWriter_Write##kind(all, __VA_ARGS__))
#define KIND(role, paradigm) OTF2_REGION_ROLE_##role, OTF2_PARADIGM_##paradigm
#define NONE OTF2_UNDEFINED_UINT32

enum { MAIN, PARALLEL, SHARE, ROWS, CRITICAL, SUM, BARRIER, LAUNCH, SYNC, COPY, KERNEL, JOIN, REGIONS };
enum { STREAM_NAME = REGIONS, TEAM_ATTRIBUTE };

static const struct {
    const char *name;
    OTF2_RegionRole role;
    OTF2_Paradigm paradigm;
} NAMED[] = {
    {"main", KIND(FUNCTION, COMPILER)},
    {"!$omp parallel", KIND(PARALLEL, OPENMP)},
    {"!$omp implicit_task", KIND(PARALLEL, OPENMP)},
    {"rows", KIND(FUNCTION, COMPILER)},
    {"!$omp critical", KIND(CRITICAL, OPENMP)},
    {"!$omp critical sblock", KIND(CRITICAL_SBLOCK, OPENMP)},
    {"!$omp implicit barrier", KIND(IMPLICIT_BARRIER, OPENMP)},
    {"cuLaunchKernel", KIND(WRAPPER, CUDA)},
    {"cuCtxSynchronize", KIND(WRAPPER, CUDA)},
    {"cuMemcpyDtoH_v2", KIND(WRAPPER, CUDA)},
    {"_Z7stencilPf", KIND(FUNCTION, CUDA)},
    {"pthread_join", KIND(THREAD_WAIT, PTHREAD)},
    {"CUDA[1:7]", KIND(UNKNOWN, UNKNOWN)},
    {"OMPT_PARALLEL_REGION_ID", KIND(UNKNOWN, UNKNOWN)},
};

// NOLINTNEXTLINE(bugprone-easily-swappable-parameters)
static OTF2_FlushType flush(void *user, OTF2_FileType kind, uint64_t location, void *own, bool last) {
    (void)user, (void)kind, (void)location, (void)own, (void)last;
    return OTF2_FLUSH;
}

static OTF2_EvtWriter *events;
static OTF2_AttributeList *attributes;
static bool is_ompt;

static void enter_team(uint32_t region, uint64_t us) {
    if (is_ompt) {
        OK(OTF2_AttributeList_AddUint64(attributes, 0, 1));
    } else {
        EVENT(ThreadTeamBegin, us, 0);
    }
    EVENT(Enter, us, region);
}

// It asks, gets the lock, and lets go.
static void critical(const uint64_t us[3]) {
    EVENT(Enter, us[0], CRITICAL);
    EVENT(ThreadAcquireLock, us[1], OTF2_PARADIGM_OPENMP, 0, 0);
    CALL(SUM, us[1], us[2]);
    EVENT(ThreadReleaseLock, us[2], OTF2_PARADIGM_OPENMP, 0, 0);
    EVENT(Leave, us[2], CRITICAL);
}

static void first(void) {
    EVENT(Enter, 0, MAIN);
    if (is_ompt) {
        enter_team(PARALLEL, 100);
    } else {
        EVENT(ThreadFork, 100, OTF2_PARADIGM_OPENMP, 2);
    }
    enter_team(is_ompt ? SHARE : PARALLEL, 100);
    critical((uint64_t[]){200, 200, 500});
    CALL(BARRIER, 500, 900);
    if (is_ompt) {
        EVENT(Leave, 900, SHARE);
    }
    EVENT(Leave, 900, PARALLEL);
    CALL(LAUNCH, 1000, 1010), CALL(SYNC, 1010, 1020);
    CALL(LAUNCH, 1100, 1100), CALL(SYNC, 1200, 1700), CALL(COPY, 1700, 1800);
    EVENT(ThreadCreate, 1800, 1, 5);
    EVENT(Enter, 1900, JOIN);
    EVENT(ThreadWait, 2000, 1, 5);
    EVENT(Leave, 2000, JOIN);
    EVENT(Leave, 2000, MAIN);
}

static void worker(void) {
    enter_team(is_ompt ? SHARE : PARALLEL, 150);
    critical((uint64_t[]){300, 500, 600});
    CALL(ROWS, 600, 900);
    CALL(BARRIER, 900, 900);
    EVENT(Leave, 900, is_ompt ? SHARE : PARALLEL);
}

static void joined(void) {
    EVENT(ThreadBegin, 1800, 1, 5);
    CALL(ROWS, 1800, 2000);
    EVENT(ThreadEnd, 2000, 1, 5);
}

static void stream(void) {
    CALL(KERNEL, 1100, 1700);
    EVENT(RmaPut, 1700, 0, 0, 4096, 1);
    EVENT(RmaOpCompleteBlocking, 1800, 0, 1);
}

static void define(OTF2_GlobalDefWriter *all) {
    DEFINE(ClockProperties, 1000000, 0, 2000, OTF2_UNDEFINED_TIMESTAMP);
    for (uint32_t id = 0; id <= TEAM_ATTRIBUTE; id++) {
        DEFINE(String, id, NAMED[id].name);
    }
    for (uint32_t id = 0; id < REGIONS; id++) {
        DEFINE(Region, id, id, id, NONE, NAMED[id].role, NAMED[id].paradigm, 0, NONE, 0, 0);
    }
    DEFINE(Attribute, 0, TEAM_ATTRIBUTE, NONE, OTF2_TYPE_UINT64);
    DEFINE(SystemTreeNode, 0, MAIN, MAIN, NONE);
    DEFINE(LocationGroup, 0, MAIN, OTF2_LOCATION_GROUP_TYPE_PROCESS, 0, NONE);
    for (uint32_t id = 0; id < 3; id++) {
        DEFINE(Location, id, MAIN, OTF2_LOCATION_TYPE_CPU_THREAD, 0, 0);
    }
    DEFINE(Location, 3, STREAM_NAME, OTF2_LOCATION_TYPE_ACCELERATOR_STREAM, 0, 0);
}

int main(int count, char **words) {
    (void)words;
    is_ompt = count > 1;
    attributes = OTF2_AttributeList_New();
    static const OTF2_FlushCallbacks FLUSH = {flush, NULL};
    OTF2_Archive *archive =
        OTF2_Archive_Open("teams", "traces", OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
                          OTF2_CHUNK_SIZE_MIN, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    OK(OTF2_Archive_SetFlushCallbacks(archive, &FLUSH, NULL));
    OK(OTF2_Archive_SetSerialCollectiveCallbacks(archive));
    OK(OTF2_Archive_OpenEvtFiles(archive));
    OK(OTF2_Archive_OpenDefFiles(archive));
    void (*const locations[])(void) = {first, worker, joined, stream};
    for (uint64_t location = 0; location < 4; location++) {
        events = OTF2_Archive_GetEvtWriter(archive, location);
        locations[location]();
        CHECK(OTF2_Archive_GetDefWriter(archive, location) != NULL);
    }
    define(OTF2_Archive_GetGlobalDefWriter(archive));
    OK(OTF2_Archive_Close(archive));
    return 0;
}
