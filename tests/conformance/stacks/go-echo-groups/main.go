package main

import (
	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"
)

func policy(value string) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			c.Response().Header().Set("Permissions-Policy", value)
			return next(c)
		}
	}
}

func page(c echo.Context) error { return c.HTML(200, "<!doctype html><title>Shop</title>") }

func main() {
	e := echo.New()
	e.GET("/", page, middleware.Secure())
	admin := e.Group("/admin", policy("camera=()"))
	admin.GET("/users", page)
	reports := admin.Group("/reports")
	admin.Use(policy("tools=()"))
	admin.GET("/orders", page)
	reports.GET("/sales", page)
	e.Use(middleware.SecureWithConfig(middleware.SecureConfig{ContentSecurityPolicy: "default-src 'self'"}))
	e.Start(":8080")
}
