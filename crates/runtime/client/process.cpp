// The life of the program's process: its start, its threads, and a crash.
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cstdio>
#include <initializer_list>

#include "client.h"

namespace warpbook {

Word new_thread_number() {
    static Word last;
    return __atomic_add_fetch(&last, 1, __ATOMIC_RELAXED);
}

Word &thread_number() {
    static thread_local Word number;
    if (number == 0) number = new_thread_number();
    return number;
}

namespace {

void crashed(int signal, siginfo_t *details, void *) {
    // For an address that no memory could have, the system gives 0, which is not meant as null.
    call("hostCrash", signal, details->si_code == SI_KERNEL ? ~Word(0) : (Word)details->si_addr);
    raise(signal);
}

// The handler needs a stack of its own, in case the crash is that the stack is full.
struct SpareStack {
    char bytes[1 << 16];

    void use(int flags = 0) {
        const stack_t stack = {bytes, flags, sizeof bytes};
        sigaltstack(&stack, nullptr);
    }
};

__attribute__((constructor(101))) void start() {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    fcntl(WARPBOOK_CHANNEL, F_SETFD, FD_CLOEXEC);
    pthread_atfork(nullptr, nullptr, [] { close(WARPBOOK_CHANNEL); });
    // Output appears as it is written, and a crash loses none.
    setvbuf(stdout, nullptr, _IONBF, 0);
    thread_number();

    static SpareStack spare;
    spare.use();
    struct sigaction action = {};
    action.sa_sigaction = crashed;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND;
    for (int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT}) sigaction(signal, &action, nullptr);
}

struct Start {
    void *(*function)(void *);
    void *argument;
    Word number;
};

void *run_thread(void *message) {
    const Start start = *(Start *)message;
    delete (Start *)message;
    thread_number() = start.number;
    // A destructor, since a thread may also end by `pthread_exit`.
    struct Farewell {
        ~Farewell() { call("threadEnd", pthread_self()); }
    } farewell;
    return start.function(start.argument);
}

template <class Function> Function *original(Function *, const char *name) {
    return (Function *)dlsym(RTLD_NEXT, name);
}

}  // namespace
}  // namespace warpbook

using namespace warpbook;

// Starting and joining a thread order its work, so Warpbook hears of both.
extern "C" int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*function)(void *),
                              void *argument) noexcept {
    Start *start = new Start{function, argument, new_thread_number()};
    call("threadStart", start->number);
    return original(pthread_create, "pthread_create")(thread, attributes, run_thread, start);
}

extern "C" int pthread_join(pthread_t thread, void **result) {
    const int error = original(pthread_join, "pthread_join")(thread, result);
    if (error == 0) call("threadJoin", thread);
    return error;
}
