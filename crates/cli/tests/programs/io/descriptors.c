// Comes by descriptors in every way but a plain `open`.
#include "../common.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <wchar.h>

static char buffer[1000];

static void put(int file, long bytes) { CHECK(write(file, buffer, bytes) == bytes); }

static int create(const char *name) { return open(name, O_WRONLY | O_CREAT, 0600); }

static void duplicates(void) {
    int first = create("first");
    int second = create("second");
    put(dup(first), 1);
    put(fcntl(first, F_DUPFD, 100), 2);
    put(second, 10);
    CHECK(dup2(first, second) == second);
    put(second, 4);
    CHECK(close(second) == 0 && syscall(SYS_openat, AT_FDCWD, "bare", O_WRONLY | O_CREAT, 0600) == second);
    CHECK(unlink("bare") == 0);
    put(second, 20);
    // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork): Python does this.
    pid_t child = vfork();
    if (child == 0) {
        _exit(dup2(first, second) != second || write(second, buffer, 8) != 8);
    }
    // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    CHECK(waitpid(child, NULL, 0) == child);
    put(second, 40);
}

static void channels(void) {
    int ends[2];
    CHECK(pipe(ends) == 0);
    put(ends[1], 100);
    CHECK(read(ends[0], buffer, sizeof buffer) == 100);
    CHECK(close_range(ends[0], ends[1], 0) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    CHECK(send(ends[0], buffer, 200, 0) == 200 && recv(ends[1], buffer, 200, MSG_PEEK) == 200);
    CHECK(recv(ends[1], buffer, 200, 0) == 200);

    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof address;
    int server = socket(AF_INET, SOCK_STREAM, 0);
    int client = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(bind(server, (struct sockaddr *)&address, length) == 0 && listen(server, 1) == 0);
    CHECK(getsockname(server, (struct sockaddr *)&address, &length) == 0);
    CHECK(connect(client, (struct sockaddr *)&address, length) == 0);
    put(client, 300);
    CHECK(recv(accept(server, NULL, NULL), buffer, 300, MSG_WAITALL) == 300);
}

int main(void) {
    put(7, 5);
    duplicates();
    channels();
    CHECK(open("absent", O_RDONLY) == -1 && errno == ENOENT);
    CHECK(write(999, buffer, 1) == -1 && errno == EBADF);
    put(create("odd\x1b[2J\n\xff"), 3);
    FILE *wide = fopen("wide", "w");
    CHECK(wide && fputws(L"wide", wide) >= 0 && fclose(wide) == 0);
    return 0;
}
