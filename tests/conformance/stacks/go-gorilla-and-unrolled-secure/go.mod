module app.example/shop

go 1.22

require github.com/gorilla/mux v1.8.0
require github.com/unrolled/secure v1.0.9
