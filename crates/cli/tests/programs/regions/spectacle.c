// For the viewer: names that look like markup, a counter, and more threads than fit a screen.
#include <pthread.h>
#include <skewline.h>
#include <unistd.h>

#define MARKUP "<img src=x onerror=alert(1)></script>"
enum { THREADS = 2000 };

static void *body(void *unused) {
    skewline_begin("errand");
    skewline_end("errand");
    return unused;
}

int main(void) {
    skewline_counter level = skewline_define_counter(MARKUP, "<b>", "", 0);
    skewline_record_double(level, 42);
    skewline_begin(MARKUP);
    for (int index = 0; index < THREADS; index++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, body, NULL) != 0 || pthread_join(thread, NULL) != 0) {
            return 1;
        }
    }
    usleep(100000);
    skewline_end(MARKUP);
    return 0;
}
