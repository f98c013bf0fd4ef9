#include <complex>

#include "audio/sample.h"

const char* audio_sample_name() { return "audio/sample"; }
