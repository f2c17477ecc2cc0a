#ifndef GRIDCTL_MANUAL_PAGE_H
#define GRIDCTL_MANUAL_PAGE_H

#include "report.h"

/* Prints gridctl.1, in roff. */
outcome print_manual_page(void);

#endif
