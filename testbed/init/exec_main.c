/* lambdabed-exec COMMAND...: init starts commands on hosts through this program. It is on the
 * clock, so the clock library sees the command's exec like any other, and notices a command that it
 * cannot be loaded into. */
#include "common/process.h"

int main(int argc, char **argv)
{
    (void)argc;
    lb_execute(argv + 1);
}
