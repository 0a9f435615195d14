#pragma once

#include <memory>

#include "live/http/exchange.h"
#include "live/serve/driver.h"
#include "live/serve/order.h"

namespace servecast::live::serve {

/// Submits the choices of `order`, and answers it as their tokens come. If the client goes, or one
/// of them fails, the rest are canceled.
void answer(Order order, const Model& model, std::shared_ptr<http::Exchange> exchange,
            Driver& driver);

}  // namespace servecast::live::serve
