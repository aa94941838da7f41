package main

import (
	"net/http"

	"github.com/gorilla/mux"
	"github.com/unrolled/secure"
)

func page(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/html")
	w.Write([]byte("<!doctype html><title>Shop</title>"))
}

func main() {
	usual := secure.New(secure.Options{
		CustomFrameOptionsValue: "SAMEORIGIN",
		FrameDeny:               true,
		ContentSecurityPolicy:   "default-src 'self'",
		IsDevelopment:           true,
	})
	strict := secure.New(secure.Options{FrameDeny: true, ReferrerPolicy: "no-referrer"})

	router := mux.NewRouter()
	router.HandleFunc("/", page).Methods("GET")
	admin := router.PathPrefix("/admin").Subrouter()
	admin.HandleFunc("/users", page)
	admin.Use(strict.Handler)
	router.Use(usual.Handler)

	outer := http.NewServeMux()
	outer.HandleFunc("/open", page)
	outer.Handle("/", router)
	http.ListenAndServe(":8080", outer)
}
