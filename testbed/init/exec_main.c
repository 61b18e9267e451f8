/* lambdabed-exec COMMAND...: init starts commands on hosts through this program. It is on the
 * clock, so the clock library sees the command's exec like any other, and can tell if that escapes.
 */
#include "common/process.h"

int main(int argc, char **argv)
{
    (void)argc;
    lb_execute(argv + 1);
}
