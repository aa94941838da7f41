module app.example/shop

go 1.22

require github.com/labstack/echo/v4 v4.2.1
