import { Catch, HttpException, type ArgumentsHost, type ExceptionFilter } from '@nestjs/common';
import type { Request, Response } from 'express';
import { refusalPage } from './login.page.js';
import { loginUrl } from './return-to.js';

/** A person in a browser gets a page, not JSON. */
@Catch(HttpException)
export class LoginFilter implements ExceptionFilter {
  catch(error: HttpException, host: ArgumentsHost): void {
    const http = host.switchToHttp();
    const page = refusalPage(error.message, loginUrl(http.getRequest<Request>()));
    http.getResponse<Response>().status(error.getStatus()).send(page);
  }
}
