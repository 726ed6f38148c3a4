// Writes a file with each family of calls, and reads all of it back with that family.
#include "../common.h"

#include <aio.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/uio.h>

enum { ROUNDS = 3000, LINE = 7 };
static char line[] = "abcdef\n";
static char buffer[64];
// Unknown to the compiler, so that a fortified build calls the checking functions.
static volatile size_t length = LINE;
static volatile int flags = O_RDONLY;

static int create(const char *name) {
    int file = open(name, O_RDWR | O_CREAT, 0600);
    CHECK(file >= 0);
    return file;
}

static FILE *stream(const char *name) {
    FILE *file = fopen(name, "w+");
    CHECK(file != NULL);
    return file;
}

static void restart(FILE *file) { CHECK(fseek(file, 0, SEEK_SET) == 0); }

NOINLINE void plain(void) {
    int file = create("plain");
    for (int round = 0; round < ROUNDS; round++) {
        CHECK(write(file, line, length) == LINE);
    }
    CHECK(close(file) == 0 && (file = open("plain", flags)) >= 0);
    while (read(file, buffer, length) > 0) {
    }
    CHECK(close(file) == 0);
}

NOINLINE void positioned(void) {
    int file = create("positioned");
    struct iovec parts[] = {{line, 3}, {line + 3, 4}};
    struct iovec room = {buffer, LINE};
    CHECK(writev(file, parts, 2) == LINE && pwrite(file, line, length, 7) == LINE);
    CHECK(pwritev(file, parts, 2, 14) == LINE && pwritev2(file, parts, 2, 21, 0) == LINE);
    CHECK(lseek(file, 0, SEEK_SET) == 0 && readv(file, &room, 1) == LINE);
    CHECK(pread(file, buffer, length, 7) == LINE && preadv(file, &room, 1, 14) == LINE);
    CHECK(preadv2(file, &room, 1, 21, 0) == LINE && close(file) == 0);
}

static ssize_t complete(struct aiocb *request) {
    const struct aiocb *all[] = {request};
    while (aio_suspend(all, 1, NULL) != 0) {
    }
    return aio_return(request);
}

NOINLINE void asynchronous(void) {
    struct aiocb request = {.aio_fildes = create("asynchronous"), .aio_buf = line, .aio_nbytes = LINE};
    CHECK(aio_write(&request) == 0 && complete(&request) == LINE);
    CHECK(aio_read(&request) == 0 && complete(&request) == LINE);
}

NOINLINE void copied(void) {
    int from = create("original");
    int to = create("copy");
    CHECK(dprintf(from, "%d%s", 1234567, line) == 2 * LINE && lseek(from, 0, SEEK_SET) == 0);
    CHECK(sendfile(to, from, NULL, LINE) == LINE && copy_file_range(from, NULL, to, NULL, LINE, 0) == LINE);
    CHECK(pread(to, buffer, sizeof buffer, 0) == 2L * LINE);
}

NOINLINE void blocks(void) {
    FILE *file = stream("blocks");
    for (int round = 0; round < ROUNDS; round++) {
        CHECK(fwrite(line, length, 1, file) == 1 && fwrite_unlocked(line, 1, length, file) == LINE);
    }
    restart(file);
    for (int round = 0; round < ROUNDS; round++) {
        CHECK(fread(buffer, length, 1, file) == 1 && fread_unlocked(buffer, 1, length, file) == LINE);
    }
    CHECK(fclose(file) == 0);
}

NOINLINE void lines(void) {
    FILE *file = stream("lines");
    for (int round = 0; round < 2 * ROUNDS; round++) {
        CHECK(fputs(line, file) >= 0 && fputs_unlocked(line, file) >= 0);
    }
    restart(file);
    char *text = NULL;
    size_t room = 0;
    for (int round = 0; round < ROUNDS; round++) {
        CHECK(fgets(buffer, (int)length + 1, file) && fgets_unlocked(buffer, (int)length + 1, file));
        CHECK(getline(&text, &room, file) == LINE && getdelim(&text, &room, '\n', file) == LINE);
    }
    free(text);
    CHECK(fclose(file) == 0);
}

// With optimisation, the unlocked ones are no calls at all.
NOINLINE void characters(void) {
    FILE *file = stream("characters");
    CHECK(fputc('a', file) == 'a' && putc('b', file) == 'b');
    for (int round = 0; round < LINE * ROUNDS; round++) {
        CHECK(putc_unlocked('c', file) == 'c');
    }
    restart(file);
    CHECK(ungetc(fgetc(file), file) == 'a' && getc(file) == 'a');
    for (int round = 0; round <= LINE * ROUNDS; round++) {
        CHECK(getc_unlocked(file) != EOF);
    }
    CHECK(fclose(file) == 0);
}

static int print_list(FILE *file, const char *format, ...) {
    va_list list;
    va_start(list, format);
    int bytes = vfprintf(file, format, list);
    va_end(list);
    return bytes;
}

// There are more arguments of both kinds than registers.
NOINLINE void formatted(void) {
    FILE *file = stream("formatted");
    for (int round = 0; round < ROUNDS; round++) {
        CHECK(fprintf(file, " %d %d %d %d %d %d %g %g %g %g %g %g %g %g %g", round, 1, 2, 3, 4, 5, 0.5, 1.5, 2.5, 3.5,
                      4.5, 5.5, 6.5, 7.5, 8.5) > 0);
        CHECK(print_list(file, " %s", "end") == 4);
    }
    restart(file);
    for (int round = 0; round < ROUNDS; round++) {
        int n[6];
        double x[2];
        CHECK(fscanf(file, "%d %d %d %d %d %d %lf %*f %*f %*f %*f %*f %*f %*f %lf %3s", n, n + 1, n + 2, n + 3, n + 4,
                     n + 5, x, x + 1, buffer) == 9);
        CHECK(n[0] == round && n[3] == 3 && n[5] == 5 && x[0] == 0.5 && x[1] == 8.5);
    }
    CHECK(fclose(file) == 0);
}

// The input is "12 345\n", and the output has 14 bytes, the last of which only `exit` flushes.
NOINLINE void standard(void) {
    int first = 0;
    int second = 0;
    CHECK(scanf("%d", &first) == 1 && scanf("%d", &second) == 1 && getchar() == '\n');
    CHECK(printf("%d %.1f ", first + second, 0.5) == 8 && puts("abc") >= 0 && putchar('d') == 'd');
    CHECK(putchar_unlocked('\n') == '\n');
}

NOINLINE void in_memory(void) {
    char *text = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    CHECK(file && fputs(line, file) >= 0 && fclose(file) == 0);
    free(text);
}

int main(void) {
    plain();
    positioned();
    asynchronous();
    copied();
    blocks();
    lines();
    characters();
    formatted();
    in_memory();
    standard();
    return 0;
}
