/* Rows of results on stdout, as aligned text or as CSV. */
#ifndef CLI_TABLE_H
#define CLI_TABLE_H

#include <stdbool.h>

typedef struct cli_column {
    const char *name;  /* in CSV */
    const char *title; /* in text; NULL leaves the column out */
    int width;         /* negative aligns to the left */
    int decimals;      /* in text */
} cli_column;

/* Text, or else a number, or else empty. */
typedef struct cli_cell {
    const char *text;
    double number;
} cli_cell;

typedef struct cli_table {
    const cli_column *columns;
    unsigned count;
    bool csv;
    unsigned hidden; /* a bit for each further column that text leaves out */
} cli_table;

void cli_table_head(const cli_table *table);
void cli_table_row(const cli_table *table, const cli_cell *cells);

#endif
