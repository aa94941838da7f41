package main

import "github.com/gin-gonic/gin"

func policy(value string) gin.HandlerFunc {
	return func(c *gin.Context) { c.Header("Permissions-Policy", value) }
}

func page(c *gin.Context) { c.Data(200, "text/html", []byte("<!doctype html><title>Shop</title>")) }

func main() {
	router := gin.New()
	router.Use(policy("camera=()"))
	admin := router.Group("/admin")
	reports := admin.Group("/reports")
	router.Use(policy("tools=()"))
	admin.GET("/users", page)
	admin.Use(policy("usb=()"))
	admin.GET("/orders", page)
	reports.GET("/sales", page)
	router.GET("/login", page)
	router.Run(":8080")
}
