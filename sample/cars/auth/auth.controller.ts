import { Body, Controller, HttpCode, Post } from '@nestjs/common';
import { IsString } from 'class-validator';
import { AuthService } from './auth.service.js';

class LogInDto {
  @IsString()
  username!: string;

  @IsString()
  password!: string;
}

@Controller('auth')
export class AuthController {
  constructor(private readonly auth: AuthService) {}

  @Post('login')
  @HttpCode(200)
  async logIn(@Body() { username, password }: LogInDto): Promise<{ accessToken: string }> {
    return { accessToken: await this.auth.logIn(username, password) };
  }
}
