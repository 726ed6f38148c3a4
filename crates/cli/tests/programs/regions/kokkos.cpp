// Kernels, regions, a section and an event, in a program that knows nothing of Skewline.
#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ProfileSection.hpp>
#include <cstdio>

namespace {

void step(const Kokkos::View<double *> &values) {
    double sum = 0;
    Kokkos::Profiling::pushRegion("step");
    Kokkos::parallel_for("fill", values.size(), [=](int index) { values(index) = index; });
    Kokkos::parallel_reduce(
        "sum", values.size(), [=](int index, double &part) { part += values(index); }, sum);
    Kokkos::parallel_scan("scan", values.size(),
                          [=](int index, double &part, bool) { part += values(index); });
    Kokkos::Profiling::popRegion();
    std::printf("%g\n", sum);
}

} // namespace

int main(int count, char **words) {
#ifdef OWN_CALLBACK
    Kokkos::Tools::Experimental::set_profile_event_callback(
        [](const char *name) { std::printf("the tool has seen %s\n", name); });
#endif
#ifdef OWN_TOOL
    Kokkos::InitArguments settings;
    settings.tool_lib = words[count - 1];
    Kokkos::initialize(settings);
#else
    Kokkos::initialize(count, words);
#endif
    {
        const Kokkos::View<double *> values(Kokkos::ViewAllocateWithoutInitializing("values"), 100);
        Kokkos::Profiling::ProfilingSection section("section");
        for (int turn = 0; turn < 3; turn++) {
            section.start();
            step(values);
            section.stop();
        }
        Kokkos::Profiling::markEvent("done");
    }
    Kokkos::finalize();
}
