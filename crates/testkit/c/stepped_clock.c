/* Preloaded, it adds the seconds in the file `clock` to the time of day that Rust reads. The kernel's own clock
 * stays, so the calls from which librdkafka works out its deadlines are left alone. */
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
