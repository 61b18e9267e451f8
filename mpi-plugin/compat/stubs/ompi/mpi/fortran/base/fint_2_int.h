/* Open MPI's op.h includes this header, which Open MPI does not install. Only an inline function
 * that we never call uses the macro. */
#pragma once

#define OMPI_INT_2_FINT(value) (value)
