/* Load with LD_PRELOAD. Adds the seconds in the file `clock` to the wall-clock time that Rust reads. The kernel's
 * clock does not change, so the calls that librdkafka uses for its deadlines are not intercepted. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t id, struct timespec *now) {
    int result = (int)syscall(SYS_clock_gettime, id, now);
    int file = id == CLOCK_REALTIME ? open("clock", O_RDONLY) : -1;
    if (file >= 0) {
        char text[32] = {0};
        if (read(file, text, sizeof text - 1) > 0) {
            now->tv_sec += atol(text);
        }
        close(file);
    }
    return result;
}
