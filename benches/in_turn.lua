-- Sends the requests in a file in turn, over and over. Each line is a path, a tab, and perhaps a JSON body to post.

local requests, sent = {}, 0

function init(arguments)
  wrk.headers["Content-Type"] = "application/json"
  for line in io.lines(arguments[1]) do
    local path, body = line:match("(.-)\t(.*)")
    table.insert(requests, body == "" and wrk.format("GET", path) or wrk.format("POST", path, nil, body))
  end
end

function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end
