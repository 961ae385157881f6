import { renderToString } from "react-dom/server";
import Page from "./app/page";

console.log(renderToString(<Page />));
