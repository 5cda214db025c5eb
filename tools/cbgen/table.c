#include "table.h"

#include "progress.h"

#include <stdio.h>
#include <string.h>

static void print_csv(const char *text)
{
    const bool quoted = strpbrk(text, ",\"\r\n") != NULL;
    fputs(quoted ? "\"" : "", stdout);
    for (; *text; text++)
        printf(*text == '"' ? "\"%c" : "%c", *text);
    fputs(quoted ? "\"" : "", stdout);
}

static void print_cell(const cli_table *table, unsigned index, const char *text)
{
    const cli_column *column = &table->columns[index];
    const bool last = index + 1 == table->count;
    if (table->csv) {
        print_csv(text);
        putchar(last ? '\n' : ',');
    } else if (column->title && !(table->hidden >> index & 1)) {
        printf("%*s%s", last ? 0 : column->width, *text ? text : "-", last ? "\n" : "  ");
    }
}

void cli_table_head(const cli_table *table)
{
    for (unsigned i = 0; i < table->count; i++)
        print_cell(table, i, table->csv ? table->columns[i].name : table->columns[i].title);
}

void cli_table_row(const cli_table *table, const cli_cell *cells)
{
    cli_progress_clear();
    for (unsigned i = 0; i < table->count; i++) {
        char number[64] = "";
        const int decimals = table->columns[i].decimals;
        if (cells[i].number != 0)
            snprintf(number, sizeof number, "%.*f", table->csv && decimals ? decimals + 1 : decimals,
                     cells[i].number);
        print_cell(table, i, cells[i].text ? cells[i].text : number);
    }
}
