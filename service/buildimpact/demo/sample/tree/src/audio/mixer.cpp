#include "audio/mixer.h"
#include "core/log.h"

const char* audio_mixer_name() { return "audio/mixer"; }
