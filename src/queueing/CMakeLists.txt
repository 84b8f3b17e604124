berth_layer(queueing
  SOURCES order.cpp scheduler.cpp orders/fifo.cpp orders/skip.cpp
  PUBLIC berth::placement)
