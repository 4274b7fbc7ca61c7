//! A client that keeps a session cookie, and ways to read what it gets.

use reqwest::{RequestBuilder, Response};

use crate::installation::*;

pub struct Browser<'a> {
    server: &'a Server,
    pub cookie: String,
}

pub fn header<'a>(response: &'a Response, name: &str) -> &'a str {
    response.headers()[name].to_str().unwrap()
}

pub fn between<'a>(text: &'a str, start: &str, end: &'a str) -> impl Iterator<Item = &'a str> {
    text.split(start)
        .skip(1)
        .map(move |rest| rest.split(end).next().unwrap())
        .collect::<Vec<_>>()
        .into_iter()
}

impl<'a> Browser<'a> {
    pub async fn arriving(server: &'a Server, address: &str) -> (Self, Response) {
        let mut browser = Self {
            server,
            cookie: String::new(),
        };
        let response = browser.visit(address).await;
        (browser, response)
    }

    pub async fn signed_in(server: &'a Server, token: &str) -> Self {
        Self::arriving(server, &format!("/sign-in?token={token}"))
            .await
            .0
    }

    pub fn request(&self, method: &str, path: &str) -> RequestBuilder {
        self.server
            .request_as("none", method, path)
            .header("cookie", &self.cookie)
    }

    pub async fn visit(&mut self, path: &str) -> Response {
        let response = self.request("GET", path).send().await.unwrap();
        if response.headers().contains_key("set-cookie") {
            self.cookie = header(&response, "set-cookie")
                .split(';')
                .next()
                .unwrap()
                .to_owned();
        }
        response
    }

    pub async fn status(&mut self, path: &str) -> u16 {
        self.visit(path).await.status().as_u16()
    }

    pub async fn page(&mut self, path: &str) -> String {
        self.visit(path)
            .await
            .error_for_status()
            .unwrap()
            .text()
            .await
            .unwrap()
    }

    pub async fn csrf(&mut self) -> String {
        between(&self.page("/").await, "data-csrf=\"", "\"")
            .next()
            .unwrap()
            .to_owned()
    }
}
