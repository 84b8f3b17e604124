#pragma once

namespace berth {

/// web/page.html with its style and scripts in place. The build writes the definition.
const char* page_template();

}  // namespace berth
