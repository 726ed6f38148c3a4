// The same sequence is told in each language.
#include <skewline.h>

int main(void) {
    skewline_name_thread("a name of more than fifteen bytes");
    skewline_counter residual = skewline_define_counter("residual", NULL, "solver", 0);
    skewline_counter moved = skewline_define_counter(
        "moved", "B", "", SKEWLINE_INT64 | SKEWLINE_ACCUMULATED | SKEWLINE_SINCE_LAST);
    skewline_begin("outer");
    for (int step = 1; step <= 3; step++) {
        skewline_begin("inner");
        skewline_record_double(residual, 1.0 / (1 << step));
        skewline_record_int64(moved, 10 * step - 15);
        skewline_end("inner");
    }
    skewline_pause();
    skewline_begin("unseen");
    skewline_mark("unseen");
    skewline_record_int64(moved, 1000);
    skewline_end("unseen");
    skewline_resume();
    skewline_mark("done");
    skewline_end("outer");
    return errno != 0 || dlerror() != NULL;
}
