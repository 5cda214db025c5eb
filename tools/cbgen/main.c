#include "command.h"
#include "error.h"
#include "progress.h"

#include <string.h>

/* Each is defined as cli_<name>_command in the file of its name. */
// clang-format off
#define COMMANDS(X) \
    X(run) \
    X(explain) \
    X(verify) \
    X(bench) \
    X(emit) \
    X(pack) \
    X(tune) \
    X(probe) \
    X(list) \
    X(cache) \
    /* end */
// clang-format on

#define DECLARE(name) extern const cli_command cli_##name##_command;
#define ADDRESS(name) &cli_##name##_command,
COMMANDS(DECLARE)
static const cli_command *const commands[] = {COMMANDS(ADDRESS) NULL};

static void print_overview(FILE *to)
{
    fputs("usage: cbgen COMMAND [ARGUMENT...]\n\n"
          "Generates, runs and measures CUDA kernels for butterfly transforms.\n\nCommands:\n",
          to);
    for (const cli_command *const *command = commands; *command; command++)
        fprintf(to, "  %-8s %s\n", (*command)->name, (*command)->summary);
    fputs("\n`cbgen COMMAND --help` describes a command, and `cbgen --version` prints the version.\n"
          "\nExample:\n  cbgen verify \"fft n=4096 type=f32\"\n",
          to);
}

static cb_status find_command(const char *name, const cli_command **found)
{
    const char *nearest = NULL;
    for (const cli_command *const *command = commands; *command; command++) {
        *found = *command;
        if (!strcmp(name, (*command)->name))
            return CB_OK;
        nearest = cli_nearer(name, (*command)->name, nearest);
    }
    if (nearest)
        return cb_refuse("unknown command '%s'; did you mean %s?", name, nearest);
    return cb_refuse("unknown command '%s'; see `cbgen --help`", name);
}

static cb_status dispatch(char **words, size_t count)
{
    if (!count) {
        print_overview(stderr);
        return cb_refuse("no command is given");
    }
    if (!strcmp(words[0], "--version")) {
        printf("cbgen %s\n", CLI_VERSION);
        return CB_OK;
    }
    const bool help = !strcmp(words[0], "--help") || !strcmp(words[0], "-h") || !strcmp(words[0], "help");
    if (help && count == 1) {
        print_overview(stdout);
        return CB_OK;
    }
    const cli_command *command = NULL;
    cli_call call = {.help = help};
    CB_TRY(find_command(words[help ? 1 : 0], &command));
    if (!help)
        CB_TRY(cli_parse(&call, command, words + 1, count - 1));
    if (!call.help)
        return command->run(&call);
    cli_print_help(stdout, command);
    return CB_OK;
}

int main(int argc, char **argv)
{
    /* Results reach a log as they come, and in order with errors. */
    setvbuf(stdout, NULL, _IOLBF, 0);
    cb_status status = dispatch(argv + 1, argc > 1 ? (size_t)argc - 1 : 0);
    cli_progress_clear();
    if ((fflush(stdout) || ferror(stdout)) && status == CB_OK)
        status = cb_fail(CB_ERROR_IO, "cannot write to the standard output");
    if (status == CB_OK)
        return 0;
    fprintf(stderr, "cbgen: %s\n", cb_error_message());
    return status == CB_ERROR_INPUT ? 2 : 1;
}
