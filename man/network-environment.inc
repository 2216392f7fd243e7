.It Ev http_proxy , Ev https_proxy , Ev no_proxy
The proxy for requests, as libcurl reads them.
