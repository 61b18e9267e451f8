#include "testbed/pages/charts.h"

#include <sys/param.h>

lb_colour lb_chart_shade(double share)
{
    lb_colour colour;
    share = share > 0 ? MIN(share, 1) : 0;
    snprintf(colour.text, sizeof colour.text, "#%02x%02x%02x", (unsigned char)(255 - 245 * share),
             (unsigned char)(255 - 205 * share), (unsigned char)(255 - 105 * share));
    return colour;
}

void lb_chart_begin(FILE *out, double width, double height)
{
    fprintf(out,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0f\" height=\"%.0f\" viewBox=\"0 "
            "0 %.0f %.0f\" font-family=\"sans-serif\" font-size=\"13\" fill=\"#1f2933\">\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
            width, height, width, height);
}
