/* Preloaded into osmtide. Before each write, sync, rename or removal under POWER_FOLDER it tells the test at
 * POWER_SOCKET, which answers with an errno or with 0 to go on. So no path can escape by not using a trait. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

/* The first letter is the step, and the rest a path to its file that the test can open. */
static int refused(char step, int fd) {
    char message[64], path[PATH_MAX] = "";
    const char *folder = getenv("POWER_FOLDER");
    int length = snprintf(message, sizeof message, "%c/proc/%d/fd/%d", step, getpid(), fd);
    if (fd >= 0 && (readlink(message + 1, path, sizeof path - 1) < 0 || strncmp(path, folder, strlen(folder))))
        return 0;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    strncpy(address.sun_path, getenv("POWER_SOCKET"), sizeof address.sun_path - 1);
    unsigned char answer;
    int test = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connect(test, (struct sockaddr *)&address, sizeof address) || send(test, message, length, 0) != length ||
        shutdown(test, SHUT_WR) || recv(test, &answer, 1, 0) != 1)
        abort();
    close(test);
    if (answer)
        errno = answer;
    return answer;
}

/* A write that fails has put down half of its bytes. */
static ssize_t failed_after(int error, ssize_t written) {
    (void)written;
    errno = error;
    return -1;
}

ssize_t write(int fd, const void *bytes, size_t count) {
    int error = refused('w', fd);
    return error ? failed_after(error, REAL(write)(fd, bytes, count / 2)) : REAL(write)(fd, bytes, count);
}

ssize_t pwrite64(int fd, const void *bytes, size_t count, off64_t at) {
    int error = refused('w', fd);
    return error ? failed_after(error, REAL(pwrite64)(fd, bytes, count / 2, at)) : REAL(pwrite64)(fd, bytes, count, at);
}

ssize_t writev(int fd, const struct iovec *parts, int count) {
    return refused('w', fd) ? -1 : REAL(writev)(fd, parts, count);
}

int ftruncate64(int fd, off64_t length) { return refused('w', fd) ? -1 : REAL(ftruncate64)(fd, length); }
int rename(const char *from, const char *to) { return refused('n', -1) ? -1 : REAL(rename)(from, to); }
int linkat(int from_folder, const char *from, int to_folder, const char *to, int flags) {
    return refused('n', -1) ? -1 : REAL(linkat)(from_folder, from, to_folder, to, flags);
}
int unlink(const char *path) { return refused('u', -1) ? -1 : REAL(unlink)(path); }

/* Durability is the test's to model, so the disk is spared. */
int fsync(int fd) { return refused('s', fd) ? -1 : 0; }
int fdatasync(int fd) { return fsync(fd); }
