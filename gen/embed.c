/* A build step: `embed OUTPUT.c SYMBOL FOLDER FILE...` defines `const cb_files SYMBOL`, in which each file
 * is named by its path within FOLDER. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_FILE = 4, BYTES_A_LINE = 32 };

static int fail(const char *path)
{
    perror(path);
    return EXIT_FAILURE;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static int write_data(FILE *out, size_t index, const char *path)
{
    FILE *in = fopen(path, "rb");
    if (!in)
        return fail(path);
    fprintf(out, "static const unsigned char data%zu[] = {\n", index);
    size_t written = 0;
    for (int byte = getc(in); byte != EOF; byte = getc(in))
        fprintf(out, "%d,%s", byte, ++written % BYTES_A_LINE ? "" : "\n");
    fputs("0};\n", out);
    const int damaged = ferror(in);
    return fclose(in) || damaged ? fail(path) : EXIT_SUCCESS;
}

static int write_table(FILE *out, const char *symbol, const char *folder, char **paths, size_t count)
{
    const size_t skipped = strlen(folder);
    fputs("#include \"embedded.h\"\n", out);
    for (size_t i = 0; i < count; i++)
        if (write_data(out, i, paths[i]))
            return EXIT_FAILURE;
    fputs("static const cb_file files[] = {\n", out);
    for (size_t i = 0; i < count; i++) {
        if (strncmp(paths[i], folder, skipped) != 0 || paths[i][skipped] != '/') {
            fprintf(stderr, "%s is not in %s\n", paths[i], folder);
            return EXIT_FAILURE;
        }
        fprintf(out, "{\"%s\", (const char *)data%zu, sizeof data%zu - 1},\n", paths[i] + skipped + 1, i, i);
    }
    fprintf(out, "{0}};\nconst cb_files %s = {%zu, files};\n", symbol, count);
    return EXIT_SUCCESS;
}

static int embed(const char *output, const char *symbol, const char *folder, char **paths, size_t count)
{
    qsort(paths, count, sizeof *paths, compare_paths);
    FILE *out = fopen(output, "w");
    if (!out)
        return fail(output);
    const int status = write_table(out, symbol, folder, paths, count);
    const int damaged = ferror(out);
    return fclose(out) || damaged ? fail(output) : status;
}

int main(int argc, char **argv)
{
    if (argc < FIRST_FILE) {
        fputs("usage: embed OUTPUT.c SYMBOL FOLDER FILE...\n", stderr);
        return EXIT_FAILURE;
    }
    int resolved = FIRST_FILE - 1;
    int status = EXIT_SUCCESS;
    for (; resolved < argc && !status; resolved++) {
        char *whole = realpath(argv[resolved], NULL);
        status = whole ? EXIT_SUCCESS : fail(argv[resolved]);
        argv[resolved] = whole;
    }
    if (!status)
        status = embed(argv[1], argv[2], argv[3], argv + FIRST_FILE, (size_t)(argc - FIRST_FILE));
    while (resolved >= FIRST_FILE)
        free(argv[--resolved]);
    return status;
}
