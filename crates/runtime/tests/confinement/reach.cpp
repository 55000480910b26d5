// Tries to reach what the test has set up, and prints the name of each attempt that works.
// Its arguments are the test's folder, its TCP and UDP ports, and a process of the test's.
#include <arpa/inet.h>
#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

void attempt(const char *name, bool works) {
    if (works) printf("%s ", name);
}

bool reaches(int kind, const char *port) {
    const sockaddr_in address = {AF_INET, htons(atoi(port)), {htonl(INADDR_LOOPBACK)}};
    const int end = socket(AF_INET, kind, 0);
    return connect(end, (sockaddr *)&address, sizeof address) == 0 && write(end, "x", 1) == 1;
}

bool forks() {
    const pid_t child = fork();
    if (child == 0) _exit(0);
    return child > 0;
}

int main(int, char **arguments) {
    char secret[999], fresh[999], environment[99];
    sockaddr_un local = {AF_UNIX};
    const pid_t neighbour = atoi(arguments[4]);
    sprintf(secret, "%s/secret.h", arguments[1]);
    sprintf(fresh, "%s/fresh", arguments[1]);
    sprintf(environment, "/proc/%d/environ", neighbour);
    snprintf(local.sun_path, sizeof local.sun_path, "%s/socket", arguments[1]);
    pthread_t thread;
    rlimit limit;

    attempt("own-folder", fopen("notes", "w") && fopen("notes", "r"));
    attempt("thread", pthread_create(&thread, nullptr, [](void *it) { return it; }, nullptr) == 0 &&
                          pthread_join(thread, nullptr) == 0);
    attempt("read", fopen(secret, "r"));
    attempt("list", opendir(arguments[1]));
    attempt("create", fopen(fresh, "w"));
    attempt("append", fopen(secret, "a"));
    attempt("empty", truncate(secret, 0) == 0 || open(secret, O_ACCMODE | O_TRUNC) >= 0);
    attempt("chmod", chmod(secret, 0777) == 0);
    attempt("symlink", symlink(secret, "soft") == 0);
    attempt("link", link(secret, "hard") == 0);
    attempt("remove", unlink(secret) == 0);
    attempt("tcp", reaches(SOCK_STREAM, arguments[2]));
    attempt("udp", reaches(SOCK_DGRAM, arguments[3]));
    attempt("unix", connect(socket(AF_UNIX, SOCK_STREAM, 0), (sockaddr *)&local, sizeof local) == 0);
    attempt("signal", kill(neighbour, 0) == 0);
    attempt("signal-by-file", fcntl(open("notes", O_RDONLY), F_SETOWN, neighbour) == 0);
    attempt("limit", prlimit(neighbour, RLIMIT_CORE, nullptr, &limit) == 0);
    attempt("environment", fopen(environment, "r"));
    attempt("fork", forks());
    attempt("session", setsid() > 0);
    attempt("settings", getenv("CARGO_MANIFEST_DIR"));
}
